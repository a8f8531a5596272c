# For `promtool test rules`: each alert fires on what it is meant for, and not before.
rule_files: [monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'blockwire_rdma_send_queue_fill_ratio{device="a"}', values: "0.5x9 0.95x10" }
      - { series: 'blockwire_adapter_rnr_events_total{device="a"}', values: "3x9 4+1x10" }
      - { series: 'blockwire_poller_buffer_waits_total{poller="0"}', values: "0x9 1+100x10" }
      - { series: 'blockwire_host_paths{host="halved",export="db"}', values: "2x9 1x10" }
      - { series: 'blockwire_host_paths{host="gone",export="db"}', values: "1x9 stale" }
      - { series: 'blockwire_host_paths{host="whole",export="db"}', values: "2x20" }
      - { series: 'blockwire_listener_up{address="a"}', values: "1x9 0x10" }
      - { series: 'blockwire_volume_online{volume="db/1"}', values: "1x9 0x10" }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 9m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - { labels: '{alertname="BlockwireSendQueueFull"}', value: 1 }
          - { labels: '{alertname="BlockwireRnrRising"}', value: 1 }
          - { labels: '{alertname="BlockwirePoolExhausted"}', value: 1 }
          - { labels: '{alertname="BlockwirePathLost"}', value: 2 }
          - { labels: '{alertname="BlockwireListenerDown"}', value: 1 }
          - { labels: '{alertname="BlockwireVolumeFailed"}', value: 1 }
