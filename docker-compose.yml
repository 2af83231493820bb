# Run `make secrets` once, then `docker compose up --detach --build`. See docs/deployment.md.
name: rootward

x-rootward: &rootward
  build:
    context: .
    dockerfile: services/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Docker Desktop has this name for the host already, but Linux does not.
  extra_hosts: ["host.docker.internal:host-gateway"]
  # Calls in flight get 30 seconds to end, and a gateway as long again for those whose callers have gone.
  stop_grace_period: 70s

x-listening: &listening
  ROOTWARD_HOST: 0.0.0.0
  ROOTWARD_PORT: 50051
  ROOTWARD_HTTP_PORT: 8080
  ROOTWARD_ACCESS_FILE: /run/secrets/access
  ROOTWARD_LOG_FORMAT: json

x-storing: &storing
  ROOTWARD_DATABASE_URL_FILE: /run/secrets/database_url

# A variable with no value here takes it from your shell or .env, and is otherwise unset.
# The variables that a configuration file names go in services/secrets/SERVICE.env.
services:
  scheduler:
    <<: *rootward
    command: [serve, scheduler]
    environment:
      <<: [*listening, *storing]
      ROOTWARD_GATEWAY: gateway:50051
      ROOTWARD_CONSOLIDATOR: consolidator:50051
      ROOTWARD_EVIDENCE: evidence:50051
      ROOTWARD_TOKEN_FILE: /run/secrets/scheduler_token
      ROOTWARD_TEMPORAL:
      ROOTWARD_RETENTION_DAYS:
      ROOTWARD_PUBLIC_URL: ${ROOTWARD_PUBLIC_URL:-http://127.0.0.1:8080}
      ROOTWARD_DESTINATIONS_CONFIG:
      ROOTWARD_ALERT_SERVICE_LABELS:
      ROOTWARD_ALERT_SCOPE_LABELS:
      ROOTWARD_ALERT_JOIN_SECONDS:
      ROOTWARD_ALERT_LEAD_SECONDS:
      ROOTWARD_ALERT_CASES_PER_HOUR:
      ROOTWARD_ALERT_POLICY:
      ROOTWARD_REDACT_PERSONAL_DATA:
    env_file:
      - services/secrets/redaction.env
      - {path: services/secrets/scheduler.env, required: false}
    secrets: [access, database_url, scheduler_token]
    volumes:
      - ./config:/config:ro
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    depends_on:
      postgres: {condition: service_healthy}
      gateway: {condition: service_healthy}
      consolidator: {condition: service_healthy}
      evidence: {condition: service_healthy}
      temporal: {condition: service_healthy, required: false}

  gateway:
    <<: *rootward
    command: [serve, gateway]
    environment:
      <<: [*listening, *storing]
      ROOTWARD_MODEL:
      ROOTWARD_BASE_URL:
      ROOTWARD_LOW_THINKING_MODEL:
      ROOTWARD_LOW_THINKING_BASE_URL:
      ROOTWARD_GATEWAY_CONFIG:
      ANTHROPIC_API_KEY:
      GEMINI_API_KEY:
      OPENAI_API_KEY:
      OPENAI_COMPATIBLE_API_KEY:
    env_file:
      - {path: services/secrets/gateway.env, required: false}
    secrets: [access, database_url]
    volumes:
      - ./config:/config:ro
    # Each replica gets a free port, so that --scale works. `docker compose port gateway 50051` prints it.
    ports:
      - 127.0.0.1::50051
    depends_on:
      postgres: {condition: service_healthy}

  consolidator:
    <<: *rootward
    command: [serve, consolidator]
    environment: *listening
    secrets: [access]

  evidence:
    <<: *rootward
    command: [serve, evidence]
    environment:
      <<: [*listening, *storing]
      ROOTWARD_EVIDENCE_ROOT: /evidence/{tenant}
      ROOTWARD_PROMETHEUS:
      ROOTWARD_LOKI:
      ROOTWARD_JAEGER:
      ROOTWARD_OPENSEARCH:
      ROOTWARD_SOURCES_CONFIG:
      ROOTWARD_REDACT_PERSONAL_DATA:
    env_file:
      - services/secrets/redaction.env
      - {path: services/secrets/evidence.env, required: false}
    secrets: [access, database_url]
    volumes:
      - ./config:/config:ro
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rootward
      POSTGRES_DB: rootward
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets: [postgres_password]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rootward]
      interval: 5s
      start_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    secrets: [metrics_token]
    volumes:
      - ./services/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/cost.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana_password]
    volumes:
      - ./services/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./services/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./services/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus]

  # Temporal's development server. It has no authentication, so no port is published.
  temporal:
    image: temporalio/temporal:1.5.1
    profiles: [temporal]
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip=0.0.0.0, --port=7233, --db-filename=/home/temporal/temporal.db]
    volumes:
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, cluster, health]
      interval: 5s
      start_period: 60s

secrets:
  access: {file: services/secrets/access.toml}
  database_url: {file: services/secrets/database_url}
  grafana_password: {file: services/secrets/grafana_password}
  metrics_token: {file: services/secrets/metrics_token}
  postgres_password: {file: services/secrets/postgres_password}
  scheduler_token: {file: services/secrets/scheduler_token}

volumes:
  grafana:
  postgres:
  prometheus:
  temporal:
