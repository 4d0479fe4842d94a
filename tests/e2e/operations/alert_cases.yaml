# For `promtool test rules`. Each case has series that must fire beside series that must not.
rule_files: [../../../deploy/helm/davit/files/alerts.yaml]
tests:
  - name: every host is gone
    interval: 1m
    input_series:
      - {series: 'davit_build_info{job="d",instance="a"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: DavitAbsent, eval_time: 8m}
      - alertname: DavitAbsent
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Davit host can be scraped.}

  - name: a handover is quiet, a lasting vacancy is not, and other programs do not count
    interval: 1m
    input_series:
      - {series: 'davit_build_info{job="d",instance="a"}', values: 1x20}
      - {series: 'davit_build_info{job="d",instance="b"}', values: 1x20}
      - {series: 'leader_election_master_status{job="d",instance="a",name="l"}', values: 1 1 0x18}
      - {series: 'leader_election_master_status{job="d",instance="b",name="l"}', values: 0 0 0 1x5 0x10}
      - {series: 'leader_election_master_status{job="go",instance="c",name="m"}', values: 0x20}
    alert_rule_test:
      - {alertname: DavitNoLeader, eval_time: 2m}
      - {alertname: DavitNoLeader, eval_time: 7m}
      - alertname: DavitNoLeader
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: d, name: l}
            exp_annotations: {summary: "No host holds the Lease l, so nothing is reconciled."}

  - name: a plugin that runs nowhere, and one that keeps crashing
    interval: 1m
    input_series:
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="ok",state="running"}', values: 1x20}
      - {series: 'davit_plugin_state{job="d",instance="b",plugin="ok",state="running"}', values: 0x20}
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="p",state="running"}', values: 0x20}
      - {series: 'davit_plugin_restarts_total{job="d",instance="a",plugin="ok"}', values: 0x5 1x15}
      - {series: 'davit_plugin_restarts_total{job="d",instance="a",plugin="p"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: DavitPluginNotRunning, eval_time: 5m}
      - alertname: DavitPluginNotRunning
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p}
            exp_annotations: {summary: "Plugin p runs on no host; `davit status` says why."}
      - alertname: DavitPluginRestarting
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p}
            exp_annotations: {summary: The process of plugin p keeps being replaced.}

  - name: two errors 15 minutes apart are quiet, and so is a small share
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{job="d",plugin="rare",controller="c"}', values: 0 1x14 2x40}
      - {series: 'controller_runtime_reconcile_total{job="d",plugin="rare",controller="c",result="error"}', values: 0 1x14 2x40}
      - {series: 'controller_runtime_reconcile_total{job="d",plugin="rare",controller="c",result="success"}', values: 0x55}
      - {series: 'controller_runtime_reconcile_errors_total{job="d",plugin="busy",controller="c"}', values: 0+1x55}
      - {series: 'controller_runtime_reconcile_total{job="d",plugin="busy",controller="c",result="error"}', values: 0+1x55}
      - {series: 'controller_runtime_reconcile_total{job="d",plugin="busy",controller="c",result="success"}', values: 0+100x55}
    alert_rule_test:
      - {alertname: DavitReconcileErrors, eval_time: 5m}
      - {alertname: DavitReconcileErrors, eval_time: 14m}
      - {alertname: DavitReconcileErrors, eval_time: 20m}
      - {alertname: DavitReconcileErrors, eval_time: 28m}
      - {alertname: DavitReconcileErrors, eval_time: 35m}

  - name: a hundred errors a second fire within a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_errors_total{job="d",plugin="p",controller="c"}', values: 0+6000x29}
      - {series: 'controller_runtime_reconcile_total{job="d",plugin="p",controller="c",result="error"}', values: 0+6000x29}
      - {series: 'controller_runtime_reconcile_total{job="d",plugin="p",controller="c",result="success"}', values: 0+6000x29}
    alert_rule_test:
      - alertname: DavitReconcileErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p, controller: c}
            exp_annotations: {summary: "Reconciles of p/c keep failing."}

  - name: one key that keeps failing fires, unless its host no longer leads
    interval: 1m
    input_series:
      - {series: 'davit_plugin_failing_keys{job="d",instance="a",plugin="p",controller="c"}', values: 1x20}
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="p",state="running"}', values: 1x20}
      - {series: 'davit_plugin_failing_keys{job="d",instance="a",plugin="ok",controller="c"}', values: 1x20}
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="ok",state="running"}', values: 0x20}
    alert_rule_test:
      - alertname: DavitReconcileErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p, controller: c}
            exp_annotations: {summary: "Reconciles of p/c keep failing."}

  - name: a lost standby fires, and the rollout of a single host does not
    interval: 1m
    input_series:
      - {series: 'davit_build_info{job="d",instance="a"}', values: 1x60}
      - {series: 'davit_build_info{job="d",instance="b"}', values: 1x20 stale}
      - {series: 'davit_build_info{job="one",instance="c"}', values: 1x20 stale}
      - {series: 'davit_build_info{job="one",instance="e"}', values: _x18 1x42}
    alert_rule_test:
      - {alertname: DavitStandbyLost, eval_time: 25m}
      - alertname: DavitStandbyLost
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: d}
            exp_annotations: {summary: "Only one host is left, so nothing can take over from it."}

  - name: a host that keeps restarting fires, and neither one restart nor another program does
    interval: 1m
    input_series:
      - {series: 'davit_build_info{job="d",instance="a"}', values: 1x20}
      - {series: 'davit_build_info{job="d",instance="b"}', values: 1x20}
      - {series: 'process_start_time_seconds{job="d",instance="a"}', values: 1x3 2x3 3x3 4x9}
      - {series: 'process_start_time_seconds{job="d",instance="b"}', values: 1x3 2x17}
      - {series: 'process_start_time_seconds{job="go",instance="c"}', values: 1+1x20}
    alert_rule_test:
      - alertname: DavitHostRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, instance: a}
            exp_annotations: {summary: "The host a keeps restarting."}

  - name: a plugin that is isolated after a crash, and one that is left paused
    interval: 1m
    input_series:
      - {series: 'davit_plugin_isolated_after_crash{job="d",instance="a",plugin="p"}', values: 1x70}
      - {series: 'davit_plugin_isolated_after_crash{job="d",instance="a",plugin="ok"}', values: 0x70}
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="p",state="paused"}', values: 1x70}
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="p",state="running"}', values: 0x70}
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="ok",state="paused"}', values: 1x40 0x30}
    alert_rule_test:
      - alertname: DavitPluginIsolated
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p}
            exp_annotations: {summary: "Plugin p has crashed a host, and now runs isolated."}
      - {alertname: DavitPluginNotRunning, eval_time: 30m}
      - {alertname: DavitPluginPaused, eval_time: 30m}
      - alertname: DavitPluginPaused
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p}
            exp_annotations: {summary: "Plugin p has been paused for more than an hour."}

  - name: a shard that stays without a holder, and shards that keep moving
    interval: 1m
    input_series:
      - {series: 'davit_shards_expected{job="d",instance="a",plugin="p"}', values: 4x60}
      - {series: 'davit_shards_held{job="d",instance="a",plugin="p"}', values: 2x60}
      - {series: 'davit_shards_held{job="d",instance="b",plugin="p"}', values: 2 0 2x3 1x55}
      - {series: 'davit_shards_acquired_total{job="d",instance="b",plugin="p"}', values: 0+1x60}
      - {series: 'davit_shards_expected{job="d",instance="a",plugin="ok"}', values: 4x60}
      - {series: 'davit_shards_held{job="d",instance="a",plugin="ok"}', values: 4x60}
      - {series: 'davit_shards_acquired_total{job="d",instance="a",plugin="ok"}', values: 0+4x5 20x55}
      - {series: 'davit_shards_held{job="d",instance="a",plugin="unsharded"}', values: 0x60}
    alert_rule_test:
      - {alertname: DavitShardsNotHeld, eval_time: 5m}
      - alertname: DavitShardsNotHeld
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: d, plugin: p}
            exp_annotations: {summary: "Some shards of p have no holder, so their keys are not reconciled."}
      - alertname: DavitShardsMoving
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p}
            exp_annotations: {summary: Shards of p keep being lost or moved.}

  - name: a time-out fires for a while, and a loop of writes only if it lasts
    interval: 1m
    input_series:
      - {series: 'controller_runtime_reconcile_timeouts_total{job="d",plugin="p",controller="c"}', values: 0x4 1x30}
      - {series: 'davit_plugin_slowed_reconciles_total{job="d",plugin="p",controller="c"}', values: 0+2x30}
      - {series: 'davit_plugin_slowed_reconciles_total{job="d",plugin="ok",controller="c"}', values: 0 9x30}
    alert_rule_test:
      - alertname: DavitReconcileTimeouts
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p, controller: c}
            exp_annotations: {summary: "A reconcile of p/c overran reconcileTimeout."}
      - {alertname: DavitReconcileTimeouts, eval_time: 25m}
      - alertname: DavitWriteLoop
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p, controller: c}
            exp_annotations: {summary: "A key of p/c writes in a loop."}

  - name: a stuck queue fires, and neither a busy one nor a standby's does
    interval: 1m
    input_series:
      - {series: 'davit_plugin_state{job="d",instance="a",plugin="p",state="running"}', values: 1x20}
      - {series: 'davit_plugin_state{job="d",instance="b",plugin="p",state="running"}', values: 0x20}
      - {series: 'workqueue_depth{job="d",instance="a",plugin="p",controller="stuck"}', values: 5x20}
      - {series: 'workqueue_depth{job="d",instance="a",plugin="p",controller="busy"}', values: 5x20}
      - {series: 'workqueue_depth{job="d",instance="b",plugin="p",controller="stuck"}', values: 5x20}
      - series: 'workqueue_work_duration_seconds_count{job="d",instance="a",plugin="p",controller="stuck"}'
        values: 7x20
      - series: 'workqueue_work_duration_seconds_count{job="d",instance="a",plugin="p",controller="busy"}'
        values: 0+9x20
    alert_rule_test:
      - alertname: DavitQueueStuck
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, instance: a, plugin: p, controller: stuck}
            exp_annotations: {summary: "Keys wait for p/stuck, and no reconcile ends."}

  - name: a silent watch fires, and one whose resource is not served does not
    interval: 1m
    input_series:
      - {series: 'davit_watch_last_contact_timestamp_seconds{job="d",resource="nodes"}', values: 1x20}
      - {series: 'davit_watch_last_contact_timestamp_seconds{job="d",resource="pods"}', values: 0+60x20}
      - {series: 'davit_watch_last_contact_timestamp_seconds{job="d",resource="crs"}', values: 1x20}
      - {series: 'davit_cache_synced{job="d",resource="nodes"}', values: 1x20}
      - {series: 'davit_cache_synced{job="d",resource="pods"}', values: 1x20}
      - {series: 'davit_cache_synced{job="d",resource="crs"}', values: 0x20}
    alert_rule_test:
      - alertname: DavitWatchStale
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, resource: nodes}
            exp_annotations: {summary: The cache of nodes has lost contact with the API server.}

  - name: a refused reload fires unless it is mended
    interval: 1m
    input_series:
      - {series: 'davit_config_last_reload_successful{job="d",instance="a"}', values: 1 0x20}
      - {series: 'davit_config_last_reload_successful{job="d",instance="b"}', values: 1 0 0 1x18}
    alert_rule_test:
      - alertname: DavitReloadFailed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, instance: a}
            exp_annotations: {summary: A reload was refused or is pending; a restart of a may fail.}

  - name: a webhook fires if it keeps failing, is not registered, or its certificate runs out
    interval: 1m
    input_series:
      - {series: 'davit_plugin_webhook_reviews_total{job="d",plugin="p",webhook="/a",result="error"}', values: 0+1x20}
      - {series: 'davit_plugin_webhook_reviews_total{job="d",plugin="p",webhook="/b",result="error"}', values: 0 1x19}
      - {series: 'davit_plugin_webhook_reviews_total{job="d",plugin="p",webhook="/b",result="denied"}', values: 0+1x20}
      - {series: 'davit_plugin_webhook_registered{job="d",plugin="p",webhook="/a"}', values: 0 1x19}
      - {series: 'davit_plugin_webhook_registered{job="d",plugin="p",webhook="/c"}', values: 0x20}
      - {series: 'davit_webhook_certificate_expiry_timestamp_seconds{job="d",instance="a"}', values: 86400x20}
      - {series: 'davit_webhook_certificate_expiry_timestamp_seconds{job="d",instance="b"}', values: 8640000x20}
    alert_rule_test:
      - alertname: DavitWebhookFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: d, plugin: p, webhook: /a}
            exp_annotations: {summary: Calls of the webhook /a keep failing.}
      - alertname: DavitWebhookNotRegistered
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: d, plugin: p, webhook: /c}
            exp_annotations: {summary: The API server does not call /c; `davit status` says why.}
      - alertname: DavitWebhookCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: d, instance: a}
            exp_annotations: {summary: "The webhook certificate of a is missing, or expires within a week."}
