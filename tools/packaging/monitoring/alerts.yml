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
          summary: "Commands wait for buffers, or there is little room for new queues. Add memory, or set a larger --pool-size."
      - alert: BlockwirePathLost
        # A host that detaches in order has lost nothing. A restart of the daemon takes every path.
        expr: >-
          (max_over_time(blockwire_host_paths[30m]) unless blockwire_host_paths >= max_over_time(blockwire_host_paths[30m]))
          and on (instance, host, export) (
            time() - blockwire_host_path_lost_time_seconds < 1800
            or max_over_time(blockwire_host_paths[30m]) and on (instance) changes(blockwire_start_time_seconds[30m]) > 0
          )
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
      - alert: BlockwireVolumeErrors
        expr: increase(blockwire_volume_errors_total[5m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "The disk of volume {{ $labels.volume }} fails operations, or is full. See `blockwire trace`."
      - alert: BlockwireImageDeleted
        expr: blockwire_volume_image_deleted == 1
        labels: { severity: critical }
        annotations:
          summary: "The image of volume {{ $labels.volume }} was deleted. Do not stop the daemon: `blockwire status` has the rescue."
      - alert: BlockwireStorageOffline
        expr: blockwire_storage_online == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Storage {{ $labels.storage }} is offline. `blockwire status` has the cause."
      - alert: BlockwireStorageNearlyFull
        expr: blockwire_storage_free_bytes < 0.1 * blockwire_storage_size_bytes
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Storage {{ $labels.storage }} is over 90% full. Grow it, or move or delete volumes, before hosts' writes fail."
      - alert: BlockwireConfigurationNotApplied
        expr: blockwire_reload_failed == 1 or blockwire_broken_fragments > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not serve what its configuration says. `blockwire status` has the mistake."
      - alert: BlockwireDown
        # Of any job's name, if the target has answered as a Blockwire within a day.
        expr: up == 0 and on (job, instance) (up{job="blockwire"} or last_over_time(blockwire_start_time_seconds[1d]))
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not answer."
