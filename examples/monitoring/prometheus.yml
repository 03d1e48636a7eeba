# Prometheus on the same machine as Caddy. Import dashboard.json into Grafana.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: caddy
    static_configs:
      # Caddy's admin API. Never open it to a network: it can change the config.
      - targets: ["localhost:2019"]
