# No image is published: build one from the Dockerfile, and name it here.
image:
  repository: davit
  tag: ""  # Empty: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# The host's config file. A change here is reloaded by the running Pods.
# The Lease is named after the release unless leaderElection.name is set.
config:
  server:
    address: ":8080"  # Not loopback, or the probes cannot reach it.
  stateDir: /var/lib/davit
  plugins: []
  # - name: lease-labeler
  #   config:
  #     label: example.com/l2-holder

# Images with third-party plugins. An init container copies the files in each one's `directory`
# (default /plugins) to a folder that the host searches, so the image needs `cp`.
pluginImages: []
# - name: acme
#   image: registry.example/acme-plugin:1.0

# A Secret with the keys publicKey and privateKey. It becomes vip-release's credentialsDir.
cloudCredentials:
  secretName: ""

# Turn this on before you enable a plugin that has webhooks. See docs/webhooks.md.
webhooks:
  enabled: false
  # A Secret with tls.crt, tls.key and ca.crt that something else renews, such as cert-manager.
  # Empty: the host keeps its own certificate.
  certSecret: ""

rbac:
  # Roles for the election, the webhooks and the enabled bundled plugins.
  create: true
  # For third-party plugins: the rules that `davit rbac` prints. Without a namespace, a rule is
  # cluster-wide.
  extraRules: []
  # - namespace: shop
  #   apiGroups: [""]
  #   resources: [configmaps]
  #   verbs: [list, watch, patch]

serviceAccount:
  create: true
  name: ""  # Empty: the Deployment's name.
  annotations: {}

# What a plugin needs, for a cluster that lacks it. Uninstalling leaves these in place.
prerequisites:
  vipRelease: false  # The VpcIpClaim CRD.
  nodecaDaemon: false  # The Config CRD, and node-ca's namespace, ServiceAccount and ConfigMap.

# The kinds ServiceMonitor and PrometheusRule come with the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
dashboard:
  enabled: false  # A ConfigMap for Grafana's sidecar.
  labels:
    grafana_dashboard: "1"

# Admits only the host's port, and only from these peers; none means any. Egress stays open,
# and so does the webhooks' port, because no selector matches the API server.
networkPolicy:
  enabled: false
  from: []

# Puts the election's requests in a priority level that the plugins' requests cannot fill. It needs
# Kubernetes 1.29, and the right to create a FlowSchema.
flowSchema:
  enabled: false
  priorityLevel: leader-election
  matchingPrecedence: 200  # Must be lower than that of any other FlowSchema for the account.

# See "Sizing memory" in docs/operating.md. Raise the memory if plugins cache many whole objects.
resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

# Keep this above config.shutdownTimeout, which defaults to 25s.
terminationGracePeriodSeconds: 30

env: []
envFrom: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
