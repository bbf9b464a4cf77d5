# Prometheus loads this file as it is. The chart narrows the job matcher to its own release.
groups:
  - name: pairwise-topk
    rules:
      - alert: TopKDown
        expr: absent(up{job=~".*topk.*"} == 1)
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No replica can be scraped.

      - alert: TopKRoundsStalled
        expr: max by (namespace, job) (topk_overdue_seconds{job=~".*topk.*"}) > 120
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A round's deadline or plan is {{ $value | humanizeDuration }} overdue.

      - alert: TopKRoundsStarved
        expr: |
          sum by (namespace, job) (increase(topk_rounds_extended_total{job=~".*topk.*"}[6h])) > 0
          and
          sum by (namespace, job) (
            increase(topk_queries_total{job=~".*topk.*", outcome="answered"}[6h])
          ) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Rounds are missing their deadlines, and no vote has arrived for six hours.

      - alert: TopKPlanningFails
        expr: sum by (namespace, job) (increase(topk_planning_failures_total{job=~".*topk.*"}[15m])) > 2
        labels:
          severity: warning
        annotations:
          summary: Planning has failed repeatedly in the last 15 minutes.

      - alert: TopKErrors
        expr: |
          sum by (namespace, job) (
            rate(topk_rpc_total{job=~".*topk.*", code=~"INTERNAL|UNAVAILABLE"}[5m])
          )
          / sum by (namespace, job) (rate(topk_rpc_total{job=~".*topk.*"}[5m])) > 0.02
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through no fault of the caller."

      - alert: TopKRedisDown
        expr: min by (namespace, job) (topk_redis_up{job=~".*topk.*"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: A replica cannot reach Redis.

      - alert: TopKRedisMemoryHigh
        expr: |
          max by (namespace, job) (
            topk_redis_memory_used_bytes{job=~".*topk.*"}
            / (topk_redis_memory_max_bytes{job=~".*topk.*"} > 0)
          ) > 0.8
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory.

      - alert: TopKRedisFull
        expr: sum by (namespace, job) (increase(topk_redis_errors_total{job=~".*topk.*", kind="full"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: Redis is out of memory and refuses votes.
