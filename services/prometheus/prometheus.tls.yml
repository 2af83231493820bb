# prometheus.yml, for docker-compose.tls.yml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# Compose's DNS gives one address for each replica of a service, so `--scale` needs no change here.
scrape_configs:
  - job_name: rootward
    scheme: https
    # Replicas are scraped by address, and all have the same certificate.
    tls_config: {ca_file: /run/secrets/tls_cert, server_name: localhost}
    authorization:
      credentials_file: /run/secrets/metrics_token
    dns_sd_configs:
      - names: [scheduler, gateway, consolidator, evidence]
        type: A
        port: 8080
        refresh_interval: 5s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
