# promtool test rules services/prometheus/alerts_test.yml
# Each test has a series that must fire and a near miss that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a service leaves DNS, and one of two replicas stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="rootward", service="scheduler", instance="a"}', values: 1x10}
      - {series: 'up{job="rootward", service="consolidator", instance="b"}', values: 1 1 0 1x7}
      - {series: 'up{job="rootward", service="evidence", instance="c"}', values: 1 1 stale}
      - {series: 'up{job="rootward", service="gateway", instance="d"}', values: 1x10}
      - {series: 'up{job="rootward", service="gateway", instance="e"}', values: 1 1 0x8}
    alert_rule_test:
      - {alertname: RootwardServiceMissing, eval_time: 3m}
      - {alertname: RootwardReplicaDown, eval_time: 2m}
      - alertname: RootwardServiceMissing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: rootward, service: evidence}
            exp_annotations: {summary: No replica of evidence is running.}
      - alertname: RootwardReplicaDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, job: rootward, service: gateway, instance: e}
            exp_annotations: {summary: gateway at e cannot be scraped.}

  - name: lasting outages count, and neither a blip nor callers' mistakes do
    interval: 1m
    input_series:
      - {series: 'rootward_llm_requests_total{profile="default", outcome="answered"}', values: 0+3x30}
      - {series: 'rootward_llm_requests_total{profile="default", outcome="outage"}', values: 0+1x30}
      - {series: 'rootward_llm_requests_total{profile="misused", outcome="invalid"}', values: 0+9x30}
      - {series: 'rootward_llm_requests_total{profile="misused", outcome="outage"}', values: 0x30}
      - {series: 'rootward_llm_requests_total{profile="blip", outcome="outage"}', values: 0x11 1x18}
      - {series: 'rootward_llm_requests_total{profile="idle", outcome="outage"}', values: 0x30}
    alert_rule_test:
      - alertname: RootwardModelCallsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, profile: default}
            exp_annotations: {summary: 25% of the requests to the profile default fail.}

  - name: an empty account is not a rate limit
    interval: 1m
    input_series:
      - {series: 'rootward_llm_attempts_total{model="a", outcome="out_of_quota"}', values: 0 0 1x30}
      - {series: 'rootward_llm_attempts_total{model="b", outcome="rate_limited"}', values: 0+5x30}
    alert_rule_test:
      - alertname: RootwardProviderOutOfQuota
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, model: a}
            exp_annotations: {summary: The account for a is out of quota.}
      - {alertname: RootwardProviderOutOfQuota, eval_time: 20m}

  - name: replicas' reports of one budget are not added up
    interval: 1m
    input_series:
      - {series: 'rootward_llm_daily_budget_usd{tenant="near", instance="a"}', values: 10x5}
      - {series: 'rootward_llm_daily_spend_usd{tenant="near", instance="a"}', values: 9x5}
      - {series: 'rootward_llm_daily_budget_usd{tenant="half", instance="a"}', values: 10x5}
      - {series: 'rootward_llm_daily_spend_usd{tenant="half", instance="a"}', values: 5x5}
      - {series: 'rootward_llm_daily_spend_usd{tenant="half", instance="b"}', values: 5x5}
      - {series: 'rootward_llm_requests_total{profile="default", outcome="budget_exhausted"}', values: 0 0 2x3}
      - {series: 'rootward_llm_requests_total{profile="capped", outcome="spend_limit"}', values: 0 0 2x3}
    alert_rule_test:
      - alertname: RootwardBudgetNearlySpent
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: near}
            exp_annotations: {summary: near has spent 90% of today's budget.}
      - alertname: RootwardBudgetRefusesCalls
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, profile: default}
            exp_annotations: {summary: A daily budget is refusing requests to the profile default.}

  - name: a surge is both large and unusual
    interval: 10m
    input_series:
      - {series: 'rootward_llm_cost_usd_total{tenant="surging"}', values: 0+0.1x144 19.4+5x6}
      - {series: 'rootward_llm_cost_usd_total{tenant="always-large"}', values: 0+5x151}
      - {series: 'rootward_llm_cost_usd_total{tenant="small"}', values: 0x144 1+1x6}
    alert_rule_test:
      - alertname: RootwardSpendSurge
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: warning, tenant: surging}
            exp_annotations: {summary: "surging spent 30 USD in an hour, far more than usual."}

  - name: unknown costs and pauses are named, and a restart is neither
    interval: 1m
    input_series:
      - {series: 'rootward_llm_unpriced_calls_total{model="local"}', values: 0 0 1x5}
      - {series: 'rootward_llm_unpriced_calls_total{model="restarted"}', values: 7 7 0x5}
      - {series: 'rootward_case_pauses_total{dependency="model provider"}', values: 0 0 1x5}
      - {series: 'rootward_case_pauses_total{dependency="database"}', values: 7 7 0x5}
    alert_rule_test:
      - alertname: RootwardCostUnknown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: info, model: local}
            exp_annotations: {summary: "Calls to local have no known cost, so the spend shown is too low."}
      - alertname: RootwardCasesPausing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, dependency: model provider}
            exp_annotations: {summary: "Cases paused because of an outage: model provider."}

  - name: a share needs enough answers or queries behind it
    interval: 1m
    input_series:
      - {series: 'rootward_answers_total{role="short_step", result="valid"}', values: 0+1x30}
      - {series: 'rootward_answers_total{role="short_step", result="invalid"}', values: 0+1x30}
      - {series: 'rootward_answers_total{role="framing", result="valid"}', values: 0+9x30}
      - {series: 'rootward_answers_total{role="framing", result="invalid"}', values: 0+1x30}
      - {series: 'rootward_answers_total{role="diagnosis", result="invalid"}', values: 0x15 2x14}
      - {series: 'rootward_evidence_queries_total{tool="promql", outcome="ok"}', values: 0+1x30}
      - {series: 'rootward_evidence_queries_total{tool="promql", outcome="failed"}', values: 0+3x30}
      - {series: 'rootward_evidence_queries_total{tool="sql", outcome="failed"}', values: 0x15 2x14}
    alert_rule_test:
      - alertname: RootwardAnswersInvalid
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, role: short_step}
            exp_annotations: {summary: 50% of the model's short_step answers are invalid.}
      - alertname: RootwardQueriesFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, tool: promql}
            exp_annotations: {summary: 75% of the queries to the tool promql fail.}
