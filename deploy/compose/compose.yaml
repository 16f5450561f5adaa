# Envoy, toolgate's two services and Jaeger, for Compose or Swarm. Run ./setup first.
# Ports are in compose.override.yaml, which Compose reads by itself, and in swarm.yaml.

x-locked: &locked
  read_only: true
  cap_drop: [ALL]
  deploy:
    restart_policy: {condition: any}

x-toolgate: &toolgate
  <<: *locked
  image: ${TOOLGATE_IMAGE:-toolgate:dev}
  configs:
    - {source: toolgate, target: /etc/toolgate/toolgate.yaml}
  volumes: ["audit:/data"]
  # Calls in flight get 25 s.
  stop_grace_period: 30s

services:
  envoy:
    <<: *locked
    image: envoyproxy/envoy:v1.40.0
    user: "101:101"
    entrypoint: [envoy]
    command: [--config-path, /etc/envoy/envoy.yaml, --disable-hot-restart, --log-level, warn]
    configs:
      - {source: envoy, target: /etc/envoy/envoy.yaml}

  extauthz:
    <<: *toolgate
    command: [extauthz, --listen, "0.0.0.0:9001"]
    secrets: [key, client_token]

  mcpfilter:
    <<: *toolgate
    command: [mcpfilter, --listen, "0.0.0.0:9002", --extauthz, "extauthz:9001"]
    secrets: [key, server_key]
    # Compose stops in reverse order, so Envoy is still there while the filter drains.
    depends_on: [envoy, extauthz, jaeger]

  jaeger:
    <<: *locked
    image: jaegertracing/jaeger:2.12.0
    environment: {JAEGER_LISTEN_HOST: 0.0.0.0}

configs:
  toolgate: {file: ./toolgate.yaml}
  envoy: {file: ./envoy.yaml}

secrets:
  key: {file: ./secrets/key}
  client_token: {file: ./secrets/client_token}
  server_key: {file: ./secrets/server_key}

volumes:
  audit: {}
