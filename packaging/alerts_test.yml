# promtool test rules packaging/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a group alerts once for a stuck queue, and not for one that keeps up
    interval: 1m
    input_series:
      - { series: 'sheaf_queue_oldest_age_seconds{job="g",instance="a",db="0",queue="mail"}', values: 0+60x10 }
      - { series: 'sheaf_queue_oldest_age_seconds{job="g",instance="b",db="0",queue="mail"}', values: 0+60x10 }
      - { series: 'sheaf_queue_oldest_age_seconds{job="g",instance="a",db="0",queue="busy"}', values: 20+0x10 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 6m, exp_samples: [] }
      - expr: ALERTS
        eval_time: 8m
        exp_samples:
          - { labels: 'ALERTS{alertname="SheafQueueStuck",alertstate="firing",severity="warning",job="g",db="0",queue="mail"}', value: 1 }

  - name: one dead letter alerts for a while, and a restart does not
    interval: 1m
    input_series:
      - { series: 'sheaf_queue_dead_letters_total{job="g",instance="a",db="0",queue="mail"}', values: 0+0x4 1+0x20 0+0x5 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 4m, exp_samples: [] }
      - expr: ALERTS
        eval_time: 6m
        exp_samples:
          - { labels: 'ALERTS{alertname="SheafDeadLetters",alertstate="firing",severity="warning",job="g",db="0",queue="mail"}', value: 1 }
      - { expr: ALERTS, eval_time: 29m, exp_samples: [] }

  - name: lasting faults alert, and an election does not
    interval: 1m
    input_series:
      - { series: 'sheaf_log_failing{instance="a"}', values: 1+0x12 }
      - { series: 'sheaf_snapshot_failing{instance="a"}', values: 1+0x12 }
      - { series: 'sheaf_queue_metrics_overflow{instance="a"}', values: 1+0x12 }
      - { series: 'sheaf_group_has_leader{instance="a"}', values: 0+0x12 }
      - { series: 'sheaf_group_has_leader{instance="b"}', values: 1+0x11 0 }
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 12m
        exp_samples:
          - { labels: 'ALERTS{alertname="SheafLogFailing",alertstate="firing",severity="critical",instance="a"}', value: 1 }
          - { labels: 'ALERTS{alertname="SheafSnapshotFailing",alertstate="firing",severity="warning",instance="a"}', value: 1 }
          - { labels: 'ALERTS{alertname="SheafQueuesNotMeasured",alertstate="firing",severity="warning",instance="a"}', value: 1 }
          - { labels: 'ALERTS{alertname="SheafGroupHasNoLeader",alertstate="firing",severity="critical",instance="a"}', value: 1 }
