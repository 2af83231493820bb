# TLS between the containers, and on the published ports. See docs/deployment.md.
x-encrypted: &encrypted
  environment:
    ROOTWARD_TLS_CERT: /run/secrets/tls_cert
    ROOTWARD_TLS_KEY: /run/secrets/tls_key
    ROOTWARD_CA: /run/secrets/tls_cert
    ROOTWARD_PUBLIC_URL: ${ROOTWARD_PUBLIC_URL:-https://127.0.0.1:8080}
    PGSSLMODE: verify-full
    PGSSLROOTCERT: /run/secrets/tls_cert
  secrets: [tls_cert, tls_key]

services:
  scheduler: *encrypted
  gateway: *encrypted
  consolidator: *encrypted
  evidence: *encrypted

  postgres:
    # PostgreSQL takes only a key that no one else can read.
    entrypoint:
      - sh
      - -c
      - install --owner=postgres --mode=600 /run/secrets/tls_key /run/tls_key && exec docker-entrypoint.sh "$$@"
      - sh
    command: [postgres, -c, ssl=on, -c, ssl_cert_file=/run/secrets/tls_cert, -c, ssl_key_file=/run/tls_key]
    secrets: [tls_cert, tls_key]

  prometheus:
    command:
      - --config.file=/etc/prometheus/prometheus.tls.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    secrets: [tls_cert]

secrets:
  tls_cert: {file: services/secrets/tls_cert}
  tls_key: {file: services/secrets/tls_key}
