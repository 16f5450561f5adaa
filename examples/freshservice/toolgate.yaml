auth:
  tokens:
    # For more callers, run: toolgate token --subject NAME --mode MODE
    - {subject: me, token: {env: TOOLGATE_TOKEN}, mode: standard}

audit: {file: logs/audit.jsonl}
policy: {paths: [policy/]}

servers:
  freshservice:
    command: [node804-freshservice-mcp]
    env:
      # Put your domain here as plain text. From {env: ...} it would count as a secret,
      # and become [REDACTED] in every link and mail address of a result.
      FRESHSERVICE_DOMAIN: yourcompany.invalid
      FRESHSERVICE_APIKEY: {env: FRESHSERVICE_APIKEY}
      FRESHSERVICE_MODE: admin
      FRESHSERVICE_FILE_SEARCH_PATHS: /srv/attachments # also in policy/toolgate/attachments.rego

    # The server's own four modes. Later entries override earlier ones.
    tools:
      - {mode: read, match: ["{get,list,view,filter}_*", find_file, clear_cache]}
      - {mode: standard, match: ["{create,update,add,send,cancel}_*", close_change, move_change]}
      - {mode: admin, match: ["delete_*", "{create,update}_{agent,group,requester_group}"]}
      - mode: full
        match:
          - "{create,update}_{product,requester}"
          - "{create,update,publish}_solution_*"
          - "delete_change_{note,task,time_entry}"
          - delete_ticket_time_entry
          - add_requester_to_group
      - {mode: admin, match: server_status} # it names hidden tools and local paths

      - match: [get_tickets, get_my_tickets, filter_tickets]
        cache: 30s
        lean: {items: tickets, fields: [id, subject, type, status, priority, responder_id, due_by], strip: [description]}
      - {match: get_tickets, lean: {items: tickets.tickets}}
      - match: list_all_ticket_conversation
        cache: 30s
        lean: {items: conversations.conversations, fields: [id, user_id, private, created_at, body_text], strip: [body]}
      - match: [get_changes, filter_changes]
        cache: 60s
        lean: {items: changes.changes, fields: [id, subject, status, risk, planned_start_date, planned_end_date], strip: [description]}
      - match: [get_all_agents, filter_agents]
        cache: 10m
        # filter_agents stops after max_pages, so its list may not be whole.
        lean: {items: agents, fields: [id, first_name, last_name, email, active], paged: true}
      - match: get_all_requesters
        cache: 10m
        lean: {items: requesters, fields: [id, first_name, last_name, primary_email, active]}
