{{- if .Values.prerequisites.vipRelease }}
---
{{ .Files.Get "files/crds/vpcipclaims.yaml" }}
{{- end }}
{{- if .Values.prerequisites.nodecaDaemon }}
{{- $namespace := "openshift-image-registry" }}
{{- range .Values.config.plugins }}
  {{- if eq (include "davit.pluginFile" .) "nodeca-daemon" }}
    {{- $namespace = (.config | default dict).namespace | default $namespace }}
  {{- end }}
{{- end }}
{{- if eq (toString $namespace) .Release.Namespace }}
  {{- fail "prerequisites.nodecaDaemon makes a privileged namespace, so it cannot be the release's own" }}
{{- end }}
---
{{ .Files.Get "files/crds/imageregistry-configs.yaml" }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace | quote }}
  labels:
    # node-ca writes to a folder of each Node.
    pod-security.kubernetes.io/enforce: privileged
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-ca
  namespace: {{ $namespace | quote }}
  annotations:
    helm.sh/resource-policy: keep
automountServiceAccountToken: false
---
# Empty, so that an upgrade leaves the certificates that others put here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: image-registry-certificates
  namespace: {{ $namespace | quote }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
