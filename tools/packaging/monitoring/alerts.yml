# Prometheus's alert rules for Blockwire. Name this file under rule_files.
groups:
  - name: blockwire
    rules:
      - alert: BlockwireSendQueueFull
        expr: blockwire_rdma_send_queue_fill_ratio > 0.9
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A send queue on {{ $labels.device }} is over 90% full. `blockwire top` names its host."
      - alert: BlockwireRnrRising
        expr: >-
          increase(blockwire_adapter_rnr_events_total[5m]) > 0
          or increase(blockwire_rdma_completion_errors_total{status="rnr_retry_exc_err"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Messages through {{ $labels.device }} find no receive."
      - alert: BlockwirePoolExhausted
        expr: >-
          rate(blockwire_poller_buffer_waits_total[2m]) > 0
          or blockwire_pool_queue_bytes > 0.85 * blockwire_pool_size_bytes / 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Commands wait for buffers, or there is little room for new queues. Raise --pool-size."
      - alert: BlockwirePathLost
        expr: max_over_time(blockwire_host_paths[30m]) unless blockwire_host_paths >= max_over_time(blockwire_host_paths[30m])
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.host }} has fewer paths to {{ $labels.export }} than it had. `blockwire trace` says why."
      - alert: BlockwireListenerDown
        expr: blockwire_listener_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Hosts cannot reach {{ $labels.address }}."
      - alert: BlockwireVolumeFailed
        expr: blockwire_volume_online == 0 or blockwire_volume_sync_failed == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Volume {{ $labels.volume }} is offline, or may have lost writes. See `blockwire status`."
