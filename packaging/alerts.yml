# Alert rules for Prometheus: name this file under rule_files. The rules on queues cover
# the lists that the setting queue-metrics names, and expect one job label for each
# server or group, so that a group alerts once and not once for each node.
groups:
  - name: sheaf
    rules:
      - alert: SheafQueueStuck
        expr: max by (job, db, queue) (sheaf_queue_oldest_age_seconds) > 300
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A job in {{ $labels.queue }} has been ready for {{ $value | humanizeDuration }}."
          description: The workers are down or too few. See sheaf_queue_leased and sheaf_queue_waiting_clients.

      - alert: SheafDeadLetters
        expr: sum by (job, db, queue) (increase(sheaf_queue_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Jobs of {{ $labels.queue }} became dead letters in the last 15 minutes."
          description: XRANGE on the queue's DEADLOG gives the reasons, and LREVIVE tries a job again.

      - alert: SheafQueuesNotMeasured
        expr: sheaf_queue_metrics_overflow == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "More than 1,000 lists match queue-metrics on {{ $labels.instance }}."
          description: The rest raise no alerts. Narrow the patterns.

      - alert: SheafLogFailing
        expr: sheaf_log_failing == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} refuses writes, because it cannot write its log."
          description: The disk is full or failing. The server's own messages give the error.

      - alert: SheafSnapshotFailing
        expr: sheaf_snapshot_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot write a snapshot."
          description: The log grows until it can. The server's own messages give the error.

      - alert: SheafGroupHasNoLeader
        expr: sheaf_group_has_leader == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} knows of no leader in its group."
          description: Either this node is cut off, or most of the group is down and no write succeeds.
