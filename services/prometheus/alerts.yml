groups:
  - name: rootward-services
    rules:
      # A stopped container leaves DNS, so it is absent and not down.
      - alert: RootwardServiceMissing
        expr: |
          absent(up{job="rootward", service="scheduler"})
          or absent(up{job="rootward", service="gateway"})
          or absent(up{job="rootward", service="consolidator"})
          or absent(up{job="rootward", service="evidence"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} is running."

      - alert: RootwardReplicaDown
        expr: up{job="rootward"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} at {{ $labels.instance }} cannot be scraped."

  - name: rootward-gateway
    rules:
      # A caller's own mistakes and limits are no failure of the gateway.
      - alert: RootwardModelCallsFailing
        expr: |
          sum by (profile) (rate(rootward_llm_requests_total{outcome=~"outage|overloaded|provider_refused"}[10m]))
          / sum by (profile) (rate(rootward_llm_requests_total[10m])) > 0.1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to the profile {{ $labels.profile }} fail."

      - alert: RootwardProviderOutOfQuota
        expr: sum by (model) (increase(rootward_llm_attempts_total{outcome="out_of_quota"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The account for {{ $labels.model }} is out of quota."

      # Every replica reports the same figures, from the shared ledger.
      - alert: RootwardBudgetNearlySpent
        expr: |
          max by (tenant) (rootward_llm_daily_spend_usd)
          / (max by (tenant) (rootward_llm_daily_budget_usd) > 0) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} has spent {{ $value | humanizePercentage }} of today's budget."

      - alert: RootwardBudgetRefusesCalls
        expr: sum by (profile) (increase(rootward_llm_requests_total{outcome="budget_exhausted"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "A daily budget is refusing requests to the profile {{ $labels.profile }}."

      - alert: RootwardSpendSurge
        expr: |
          sum by (tenant) (increase(rootward_llm_cost_usd_total[1h])) > 10
          unless sum by (tenant) (rate(rootward_llm_cost_usd_total[1h]))
            <= 5 * sum by (tenant) (rate(rootward_llm_cost_usd_total[1d] offset 1h))
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.tenant }} spent {{ $value | printf "%.0f" }} USD in an hour, far more than usual.'

      - alert: RootwardCostUnknown
        expr: sum by (model) (increase(rootward_llm_unpriced_calls_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "Calls to {{ $labels.model }} have no known cost, so the spend shown is too low."

  - name: rootward-investigations
    rules:
      - alert: RootwardCasesPausing
        expr: sum by (dependency) (increase(rootward_case_pauses_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Cases paused because of an outage: {{ $labels.dependency }}."

      - alert: RootwardAnswersInvalid
        expr: |
          sum by (role) (rate(rootward_answers_total{result="invalid"}[30m]))
          / sum by (role) (rate(rootward_answers_total[30m])) > 0.25
          and sum by (role) (increase(rootward_answers_total[30m])) >= 20
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the model's {{ $labels.role }} answers are invalid."

      - alert: RootwardQueriesFailing
        expr: |
          sum by (tool) (rate(rootward_evidence_queries_total{outcome="failed"}[30m]))
          / sum by (tool) (rate(rootward_evidence_queries_total[30m])) > 0.5
          and sum by (tool) (increase(rootward_evidence_queries_total[30m])) >= 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the queries to the tool {{ $labels.tool }} fail."
