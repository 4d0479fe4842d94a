{{- if .Values.rbac.create }}
{{- $account := include "davit.serviceAccount" . }}
{{- $byNamespace := dict }}
{{- range include "davit.rules" . | fromYamlArray }}
  {{- $namespace := .namespace | default "" }}
  {{- $_ := set $byNamespace $namespace (append (get $byNamespace $namespace | default list) (omit . "namespace")) }}
{{- end }}
{{- range $namespace, $listed := $byNamespace }}
{{- $rules := list }}
{{- range $listed }}
  {{- /* A Role need not repeat what the ClusterRole grants. */}}
  {{- if not (and $namespace (has . (get $byNamespace "" | default list))) }}
    {{- $rules = append $rules . }}
  {{- end }}
{{- end }}
{{- /* Not the names that `davit rbac` prints, so that its output can be applied beside these. */}}
{{- $name := printf "davit-chart:%s:%s" $.Release.Namespace $account }}
{{- if and $namespace (ne $namespace $.Release.Namespace) }}
  {{- $name = printf "%s:%s" $name $namespace }}
{{- end }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- range $kind := list $role (printf "%sBinding" $role) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
{{- if eq $kind $role }}
rules:
  {{- $rules | uniq | toYaml | nindent 2 }}
{{- else }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account | quote }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
