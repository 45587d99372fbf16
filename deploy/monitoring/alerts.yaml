# Prometheus rules for one cluster.
groups:
  - name: gamay
    rules:
      - alert: GamayNodeDown
        expr: gamay_node_live == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is not running. Drop it if it is gone for good."
      - alert: GamayHasNoLeader
        expr: absent(gamay_controller_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No controller leads, so no segment can be sealed."
      - alert: GamayNotReady
        expr: gamay_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.role }} at {{ $labels.instance }} has not become ready."
      - alert: GamaySegmentsUnserved
        expr: gamay_table_unserved_segments > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No server has {{ $value }} segments of {{ $labels.table }}, so its queries fail."
      - alert: GamayQueriesFailing
        expr: sum(rate(gamay_queries_total{outcome=~"failed|timeout|overloaded"}[5m])) / sum(rate(gamay_queries_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of queries fail through no fault of theirs."
      - alert: GamayConsumerStalled
        expr: gamay_consumer_stalled == 1 unless on (table) gamay_table_paused == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Partition {{ $labels.partition }} of {{ $labels.table }} is not being read. system.consumers says why."
      - alert: GamayConsumerLagging
        expr: gamay_consumer_lag > 100000 and deriv(gamay_consumer_lag[10m]) > 0 unless on (table) gamay_table_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} of {{ $labels.table }} is {{ $value }} offsets behind, and falling further."
      - alert: GamayMessagesRejected
        expr: increase(gamay_rejected_messages_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} rejects messages. system.rejected_rows has them."
      - alert: GamayOffsetsLost
        expr: increase(gamay_lost_offsets_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted messages of {{ $labels.table }} before they were read."
      - alert: GamayMemoryFull
        expr: gamay_memory_used_bytes / gamay_memory_limit_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at the end of its memory budget."
      - alert: GamayDiskFull
        expr: gamay_disk_free_bytes / gamay_disk_size_bytes < 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has under a tenth of its disk left."
