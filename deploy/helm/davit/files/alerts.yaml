# Prometheus rules for Davit. They work as they are; the chart narrows each selector's matcher on
# job to its own release. "Alerts" in Davit's manual says what to do about each.
groups:
  - name: davit
    rules:
      - alert: DavitAbsent
        expr: absent(davit_build_info{job!=""})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Davit host can be scraped.
      - alert: DavitNoLeader
        expr: >-
          max by (job, namespace, name) (
            leader_election_master_status{job!=""} and on (job, instance) davit_build_info{job!=""}
          ) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No host holds the Lease {{ $labels.name }}, so nothing is reconciled.
      # An installation that has had only one host for a day is meant to have one.
      - alert: DavitStandbyLost
        expr: >-
          count by (job, namespace) (davit_build_info{job!=""}) == 1
          and max_over_time(
            count by (job, namespace) (davit_build_info{job!=""} and davit_build_info{job!=""} offset 10m)[1d:1m]
          ) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Only one host is left, so nothing can take over from it.
      - alert: DavitHostRestarting
        expr: >-
          changes(process_start_time_seconds{job!=""}[30m]) > 2
          and on (job, instance) last_over_time(davit_build_info{job!=""}[30m])
        labels: {severity: warning}
        annotations:
          summary: The host {{ $labels.instance }} keeps restarting.
      - alert: DavitPluginNotRunning
        expr: >-
          max by (job, namespace, plugin) (davit_plugin_state{job!="", state=~"running|paused"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} runs on no host; `davit status` says why.
      - alert: DavitShardsNotHeld
        expr: >-
          sum by (job, namespace, plugin) (davit_shards_held{job!=""})
          < max by (job, namespace, plugin) (davit_shards_expected{job!=""})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Some shards of {{ $labels.plugin }} have no holder, so their keys are not reconciled.
      # A rolling update moves each shard a few times.
      - alert: DavitShardsMoving
        expr: >-
          sum by (job, namespace, plugin) (increase(davit_shards_acquired_total{job!=""}[10m]))
          > max by (job, namespace, plugin) (davit_shards_expected{job!=""})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Shards of {{ $labels.plugin }} keep being lost or moved.
      - alert: DavitPluginRestarting
        expr: >-
          sum by (job, namespace, plugin) (increase(davit_plugin_restarts_total{job!=""}[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The process of plugin {{ $labels.plugin }} keeps being replaced.
      - alert: DavitPluginIsolated
        expr: max by (job, namespace, plugin) (davit_plugin_isolated_after_crash{job!=""}) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} has crashed a host, and now runs isolated.
      - alert: DavitPluginPaused
        expr: max by (job, namespace, plugin) (davit_plugin_state{job!="", state="paused"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} has been paused for more than an hour.
      # A tenth of all reconciles fail, or one key keeps failing however many others succeed.
      - alert: DavitReconcileErrors
        expr: >-
          sum by (job, namespace, plugin, controller) (
            rate(controller_runtime_reconcile_errors_total{job!="", plugin!=""}[5m])
          ) / sum by (job, namespace, plugin, controller) (
            rate(controller_runtime_reconcile_total{job!="", plugin!=""}[5m])
          ) > 0.1
          or sum by (job, namespace, plugin, controller) (
            davit_plugin_failing_keys{job!=""}
            and on (job, instance, plugin) davit_plugin_state{job!="", state="running"} == 1
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Reconciles of {{ $labels.plugin }}/{{ $labels.controller }} keep failing.
      - alert: DavitReconcileTimeouts
        expr: >-
          sum by (job, namespace, plugin, controller) (
            increase(controller_runtime_reconcile_timeouts_total{job!="", plugin!=""}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: A reconcile of {{ $labels.plugin }}/{{ $labels.controller }} overran reconcileTimeout.
      - alert: DavitWriteLoop
        expr: >-
          sum by (job, namespace, plugin, controller) (
            increase(davit_plugin_slowed_reconciles_total{job!=""}[5m])
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A key of {{ $labels.plugin }}/{{ $labels.controller }} writes in a loop.
      # A standby queues keys and runs none, so only a running plugin counts.
      - alert: DavitQueueStuck
        expr: >-
          sum by (job, namespace, instance, plugin, controller) (workqueue_depth{job!="", plugin!=""}) > 0
          and on (job, instance, plugin) davit_plugin_state{job!="", state="running"} == 1
          unless on (job, instance, plugin, controller)
            increase(workqueue_work_duration_seconds_count{job!="", plugin!=""}[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Keys wait for {{ $labels.plugin }}/{{ $labels.controller }}, and no reconcile ends.
      # A watch that never synced is a waiting plugin's, or is optional.
      - alert: DavitWatchStale
        expr: >-
          time() - (davit_watch_last_contact_timestamp_seconds{job!=""} > 0) > 180
          and davit_cache_synced{job!=""} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The cache of {{ $labels.resource }} has lost contact with the API server.
      - alert: DavitReloadFailed
        expr: davit_config_last_reload_successful{job!=""} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A reload was refused or is pending; a restart of {{ $labels.instance }} may fail.
      - alert: DavitWebhookFailing
        expr: >-
          sum by (job, namespace, plugin, webhook) (
            increase(davit_plugin_webhook_reviews_total{job!="", result="error"}[5m])
          ) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Calls of the webhook {{ $labels.webhook }} keep failing.
      - alert: DavitWebhookNotRegistered
        expr: max by (job, namespace, plugin, webhook) (davit_plugin_webhook_registered{job!=""}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server does not call {{ $labels.webhook }}; `davit status` says why.
      - alert: DavitWebhookCertificateExpiring
        expr: davit_webhook_certificate_expiry_timestamp_seconds{job!=""} - time() < 7 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The webhook certificate of {{ $labels.instance }} is missing, or expires within a week.
