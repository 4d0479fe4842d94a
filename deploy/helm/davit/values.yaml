# No image is published: build one from the Dockerfile, and name it here.
image:
  repository: davit
  tag: ""  # Empty: the chart's appVersion.
  digest: ""  # sha256:..., in place of the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

fullnameOverride: ""
commonLabels: {}

replicas: 2

# The host's config file. The running Pods reload a change, or are replaced if it needs a restart.
# The Lease is named after the release unless leaderElection.name is set, and onInvalidPlugin
# defaults to skip.
config:
  server:
    address: ":8080"  # Not loopback, or the probes cannot reach it.
    # auth: kubernetes  # See rbac.metricsReaders.
  stateDir: /var/lib/davit
  plugins: []
  # - name: lease-labeler
  #   config:
  #     label: example.com/l2-holder
  # - name: acme
  #   image: registry.example/acme@sha256:...
  #   shards: 8  # Spreads its keys over the replicas. See docs/shards.md.

# A Secret with tls.crt, tls.key and ca.crt, for the name SERVICE.NAMESPACE.svc. It becomes server.tls.
serverTlsSecret: ""

# A kubernetes.io/dockerconfigjson Secret, for the plugins' images. It becomes registryAuthFile.
registryAuthSecret: ""
# Of stateDir, which holds the plugins that the host has pulled.
stateSizeLimit: 1Gi
# The output of `davit crds`, given with --set-file crds=FILE. Uninstalling leaves them in place.
crds: ""

# Before an upgrade changes anything, a Job runs `davit check --start` on the new config.
check:
  enabled: true
# How long `helm test` waits for every plugin to run with the config.
test:
  timeout: 3m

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
  # For third-party plugins: `davit rbac -o helm-values` prints this value. Without a namespace, a
  # rule is cluster-wide. With a serviceAccount, it is for the plugins that name that account.
  extraRules: []
  # - namespace: shop
  #   apiGroups: [""]
  #   resources: [configmaps]
  #   verbs: [list, watch, patch]
  # With config.server.auth, who may get /metrics.
  metricsReaders: []
  # - {kind: ServiceAccount, name: prometheus-k8s, namespace: monitoring}

serviceAccount:
  create: true  # Also those that the plugins name.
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
  tlsConfig: {}  # With TLS. Empty: the Service's name, and the CA in serverTlsSecret.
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

# The image runs as user 65532. That is not repeated here, since OpenShift would refuse it.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podDisruptionBudget:
  enabled: true

# At least config.shutdownTimeout, which defaults to 25s.
terminationGracePeriodSeconds: 30

env: []
envFrom: []
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
hostNetwork: false
# Empty: over Nodes, at best effort. A constraint without a labelSelector gets the Pods' own.
topologySpreadConstraints: []

extraArgs: []  # For `davit run`.
extraVolumes: []
extraVolumeMounts: []
extraContainers: []
extraObjects: []  # Each an object, or a string of YAML. They are not templates.
