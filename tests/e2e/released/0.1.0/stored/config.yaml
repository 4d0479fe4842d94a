# Every key of release 0.1.0. The test puts a folder of its own in place of @FOLDER@.
$schema: config.schema.json
apiVersion: davit.dev/v1
kind: HostConfig
pluginDirs: ["@FOLDER@/plugins"]
stateDir: "@FOLDER@/state"
server:
  address: 127.0.0.1:0
client:
  qps: 50.5
  burst: 100
cacheSyncTimeout: 1m30s
shutdownTimeout: 1.5m
leaderElection:
  enabled: true
  name: every-key
  namespace: kube-public
  leaseDuration: 20m
  renewDeadline: 15m
  retryPeriod: 500ms
log:
  level: debug
  format: json
plugins:
  - name: by-path
    path: counter.so
    enabled: true
    workers: 7
    dryRun: true
    isolation: process
    reconcileTimeout: 1h
    onPanic: fatal
  - name: counter
    isolation: none
    onPanic: retry
  - name: lease-labeler
    config:
      label: example.com/holder
  - name: absent
    enabled: false
