auth:
  tokens:
    - {subject: me, token: {env: TOOLGATE_TOKEN}, mode: read}

audit: {file: logs/audit.jsonl}
policy: {paths: [policies/]}

servers:
  panos:
    command: [node804-panos-mcp]
    env:
      # Your firewall or Panorama. Plain text on purpose: a value from {env: ...} is a secret, and
      # with 10.0.0.1 as one, a route to 10.0.0.15 would come back as [REDACTED]5.
      PANOS_HOST: firewall.example.com
      PANOS_API_KEY: {env: PANOS_API_KEY}
      PANOS_MODE: admin # The server offers everything, and toolgate decides who sees what.
    tools:
      - mode: read
        match: ["{get,list,count,find,summarize,test}_*", "panorama_{get,count,summarize,walk}_*",
                run_show_command, unused_rules]
      - mode: standard
        match: ["{add,delete}_{address,service}_{object,group}", "{add,delete}_tag"]
      - mode: full
        match: ["{add,delete,move}_*_rule", "panorama_{add,delete,move}_*_rule", "set_*_rule_disabled",
                "{add,delete}_static_route"]
      # server_status names hidden tools and local paths.
      - mode: admin
        match: [commit, panorama_commit, panorama_push_to_devices, revert_config, server_status]

      # Only configuration is cached: never jobs, sessions, logs, routes or pending changes.
      # The server picks fields and pages by itself, so a table is what is left to save.
      - match: ["get_{security,nat}_rules", "get_{address,service}_{objects,groups}", get_tags,
                "panorama_get_{pre,post}_rules"]
        cache: 60s
        lean: {items: items, format: table}
      - match: [get_interfaces, get_routing_table, get_arp_table, get_sessions, panorama_get_managed_devices]
        lean: {items: items, format: table}
