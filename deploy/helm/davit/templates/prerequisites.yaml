{{- if .Values.prerequisites.vipRelease }}
{{- include "davit.kept" (list . (.Files.Get "files/crds/vpcipclaims.yaml" | fromYaml)) }}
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
{{- include "davit.kept" (list . (.Files.Get "files/crds/imageregistry-configs.yaml" | fromYaml)) }}
{{- range splitList "\n---\n" (include "davit.nodecaPrerequisites" $namespace) }}
  {{- include "davit.kept" (list $ (fromYaml .)) }}
{{- end }}
{{- end }}

{{- /* Takes the namespace. */}}
{{- define "davit.nodecaPrerequisites" }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  labels:
    # node-ca writes to a folder of each Node.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: node-ca
  namespace: {{ quote . }}
automountServiceAccountToken: false
---
# Empty, so that an upgrade leaves the certificates that others put here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: image-registry-certificates
  namespace: {{ quote . }}
{{- end }}
