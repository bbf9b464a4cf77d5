# For promtool. In each case the job `topk` is in trouble, and `topk-well` is close to it.
rule_files: [../../helm/pairwise-topk/files/alerts.yaml]
tests:
  - name: down only once every replica is
    interval: 1m
    input_series:
      - {series: 'up{job="topk", pod="a"}', values: 0x30}
      - {series: 'up{job="topk", pod="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {alertname: TopKDown, eval_time: 10m}
      - alertname: TopKDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica can be scraped.}

  - name: stalled
    interval: 1m
    input_series:
      - {series: 'topk_overdue_seconds{job="topk"}', values: 0+60x30}
      - {series: 'topk_overdue_seconds{job="topk-well"}', values: 0x6 60 120 180 240 0x20}
    alert_rule_test:
      - {alertname: TopKRoundsStalled, eval_time: 5m}
      - alertname: TopKRoundsStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: topk, severity: critical}
            exp_annotations: {summary: A round's deadline or plan is 10m 0s overdue.}

  - name: starved, but not merely slow or idle
    interval: 1m
    input_series:
      - {series: 'topk_rounds_extended_total{job="topk"}', values: 0x400 1x100}
      - {series: 'topk_queries_total{job="topk", outcome="answered"}', values: 7x500}
      - {series: 'topk_queries_total{job="topk", outcome="unknown"}', values: 0+1x500}
      - {series: 'topk_rounds_extended_total{job="topk-well"}', values: 0x400 1x100}
      - {series: 'topk_queries_total{job="topk-well", outcome="answered"}', values: 7x300 8x200}
      - {series: 'topk_rounds_extended_total{job="topk-idle"}', values: 0x500}
      - {series: 'topk_queries_total{job="topk-idle", outcome="answered"}', values: 7x500}
    alert_rule_test:
      - {alertname: TopKRoundsStarved, eval_time: 400m}
      - alertname: TopKRoundsStarved
        eval_time: 420m
        exp_alerts:
          - exp_labels: {job: topk, severity: warning}
            exp_annotations:
              summary: Rounds are missing their deadlines, and no vote has arrived for six hours.

  - name: planning fails more than once
    interval: 1m
    input_series:
      - {series: 'topk_planning_failures_total{job="topk"}', values: 0x20 3x40}
      - {series: 'topk_planning_failures_total{job="topk-well"}', values: 0x20 1x40}
    alert_rule_test:
      - alertname: TopKPlanningFails
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: topk, severity: warning}
            exp_annotations: {summary: Planning has failed repeatedly in the last 15 minutes.}
      - {alertname: TopKPlanningFails, eval_time: 45m}

  - name: errors of the service, not of its callers
    interval: 1m
    input_series:
      - {series: 'topk_rpc_total{job="topk", code="OK"}', values: 0+90x30}
      - {series: 'topk_rpc_total{job="topk", code="UNAVAILABLE"}', values: 0+6x30}
      - {series: 'topk_rpc_total{job="topk", code="INTERNAL"}', values: 0+4x30}
      - {series: 'topk_rpc_total{job="topk-well", code="NOT_FOUND"}', values: 0+99x30}
      - {series: 'topk_rpc_total{job="topk-well", code="UNAVAILABLE"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: TopKErrors, eval_time: 5m}
      - alertname: TopKErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: topk, severity: critical}
            exp_annotations: {summary: 10% of calls fail through no fault of the caller.}

  - name: Redis down for longer than a failover
    interval: 1m
    input_series:
      - {series: 'topk_redis_up{job="topk", pod="a"}', values: 1x10}
      - {series: 'topk_redis_up{job="topk", pod="b"}', values: 1 0x9}
      - {series: 'topk_redis_up{job="topk-well"}', values: 1x4 0 1x4}
    alert_rule_test:
      - alertname: TopKRedisDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: topk, severity: critical}
            exp_annotations: {summary: A replica cannot reach Redis.}

  - name: memory, where there is a limit
    interval: 1m
    input_series:
      - {series: 'topk_redis_memory_used_bytes{job="topk"}', values: 900x20}
      - {series: 'topk_redis_memory_max_bytes{job="topk"}', values: 1000x20}
      - {series: 'topk_redis_memory_used_bytes{job="topk-well"}', values: 790x20}
      - {series: 'topk_redis_memory_max_bytes{job="topk-well"}', values: 1000x20}
      - {series: 'topk_redis_memory_used_bytes{job="topk-unlimited"}', values: 900x20}
      - {series: 'topk_redis_memory_max_bytes{job="topk-unlimited"}', values: 0x20}
    alert_rule_test:
      - alertname: TopKRedisMemoryHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: topk, severity: warning}
            exp_annotations: {summary: Redis uses 90% of its maxmemory.}

  - name: full
    interval: 1m
    input_series:
      - {series: 'topk_redis_errors_total{job="topk", kind="full"}', values: 0x5 1x20}
      - {series: 'topk_redis_errors_total{job="topk-well", kind="unavailable"}', values: 0+1x25}
    alert_rule_test:
      - alertname: TopKRedisFull
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: topk, severity: critical}
            exp_annotations: {summary: Redis is out of memory and refuses votes.}
      - {alertname: TopKRedisFull, eval_time: 20m}
