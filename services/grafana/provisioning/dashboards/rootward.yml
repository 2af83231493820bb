apiVersion: 1
providers:
  - name: Rootward
    folder: Rootward
    type: file
    options:
      path: /etc/grafana/dashboards
