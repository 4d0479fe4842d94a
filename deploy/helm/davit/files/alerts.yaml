# Prometheus rules for Davit. They work as they are; the chart narrows each selector's matcher on
# job to its own release.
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
      - alert: DavitPluginNotRunning
        expr: >-
          max by (job, namespace, plugin) (davit_plugin_state{job!="", state="running"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Plugin {{ $labels.plugin }} runs on no host; `davit status` says why.
      - alert: DavitPluginRestarting
        expr: >-
          sum by (job, namespace, plugin) (increase(davit_plugin_restarts_total{job!=""}[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The process of plugin {{ $labels.plugin }} keeps being replaced.
      # The window outlasts the longest backoff, so that one key that keeps failing counts.
      - alert: DavitReconcileErrors
        expr: >-
          sum by (job, namespace, plugin, controller) (
            increase(controller_runtime_reconcile_errors_total{job!="", plugin!=""}[20m])
          ) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Reconciles of {{ $labels.plugin }}/{{ $labels.controller }} keep failing.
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
