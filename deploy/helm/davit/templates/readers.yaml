{{- /* Who may use protected endpoints. The host's own account may, for `helm test` and `kubectl exec`. */}}
{{- if and .Values.rbac.create (include "davit.auth" .) }}
{{- $host := dict "kind" "ServiceAccount" "name" (include "davit.serviceAccount" .) "namespace" .Release.Namespace }}
{{- $metrics := dict "name" "metrics" "paths" (list "/metrics") "subjects" .Values.rbac.metricsReaders }}
{{- $status := dict "name" "status" "paths" (list "/status" "/explain") "subjects" (list $host) }}
{{- range list $metrics $status }}
{{- $name := printf "%s.%s-%s-reader" (include "davit.name" $) $.Release.Namespace .name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
rules:
  - nonResourceURLs: {{ toJson .paths }}
    verbs: [get]
{{- with .subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
