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
      - { series: 'blockwire_host_paths{host="detached",export="db"}', values: "1x9 stale" }
      - { series: 'blockwire_host_path_lost_time_seconds{host="halved",export="db"}', values: "_x10 600x10" }
      - { series: 'blockwire_host_path_lost_time_seconds{host="gone",export="db"}', values: "_x10 600x10" }
      - { series: 'blockwire_host_paths{instance="restarted",host="absent",export="db"}', values: "1x9 stale" }
      - { series: 'blockwire_host_paths{instance="restarted",host="back",export="db"}', values: "1x9 stale 1x9" }
      - { series: 'blockwire_start_time_seconds{instance="restarted"}', values: "0x9 600x10" }
      - { series: 'blockwire_start_time_seconds{job="storage",instance="dead"}', values: "0x9 stale" }
      - { series: 'up{job="storage",instance="dead"}', values: "1x9 0x10" }
      - { series: 'up{job="blockwire",instance="never-up"}', values: "_x10 0x10" }
      - { series: 'up{job="web",instance="other"}', values: "1x9 0x10" }
      - { series: 'blockwire_volume_errors_total{volume="db/1"}', values: "3x9 4+1x10" }
      - { series: 'blockwire_volume_image_deleted{volume="db/1"}', values: "0x9 1x10" }
      - { series: 'blockwire_storage_online{storage="a"}', values: "1x9 0x10" }
      - { series: 'blockwire_storage_size_bytes{storage="a"}', values: "100x20" }
      - { series: 'blockwire_storage_free_bytes{storage="a"}', values: "11x9 9x10" }
      - { series: blockwire_reload_failed, values: "0x9 1x10" }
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
          - { labels: '{alertname="BlockwirePathLost"}', value: 3 }
          - { labels: '{alertname="BlockwireListenerDown"}', value: 1 }
          - { labels: '{alertname="BlockwireVolumeFailed"}', value: 1 }
          - { labels: '{alertname="BlockwireVolumeErrors"}', value: 1 }
          - { labels: '{alertname="BlockwireImageDeleted"}', value: 1 }
          - { labels: '{alertname="BlockwireStorageOffline"}', value: 1 }
          - { labels: '{alertname="BlockwireStorageNearlyFull"}', value: 1 }
          - { labels: '{alertname="BlockwireConfigurationNotApplied"}', value: 1 }
          - { labels: '{alertname="BlockwireDown"}', value: 2 }
      - expr: count by (host) (ALERTS{alertname="BlockwirePathLost"})
        eval_time: 19m
        exp_samples:
          - { labels: '{host="halved"}', value: 1 }
          - { labels: '{host="gone"}', value: 1 }
          - { labels: '{host="absent"}', value: 1 }
