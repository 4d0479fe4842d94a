{{- if .Values.rbac.create }}
{{- /* By the account, as NAMESPACE:NAME, and then by the rule's namespace. */}}
{{- $byAccount := dict }}
{{- range include "davit.rules" . | fromYamlArray }}
  {{- $account := printf "%s:%s" $.Release.Namespace (include "davit.serviceAccount" $) }}
  {{- with .serviceAccount }}
    {{- $account = printf "%s:%s" (include "davit.hostNamespace" $) . }}
  {{- end }}
  {{- $byNamespace := get $byAccount $account | default dict }}
  {{- $namespace := .namespace | default "" }}
  {{- $listed := append (get $byNamespace $namespace | default list) (omit . "namespace" "serviceAccount") }}
  {{- $_ := set $byAccount $account (set $byNamespace $namespace $listed) }}
{{- end }}
{{- range $account, $byNamespace := $byAccount }}
{{- $home := splitList ":" $account | first }}
{{- range $namespace, $listed := $byNamespace }}
{{- $rules := list }}
{{- range $listed }}
  {{- /* A Role need not repeat what the ClusterRole grants. */}}
  {{- if not (and $namespace (has . (get $byNamespace "" | default list))) }}
    {{- $rules = append $rules . }}
  {{- end }}
{{- end }}
{{- /* Not the names that `davit rbac` prints, so that its output can be applied beside these. */}}
{{- $name := printf "davit-chart:%s" $account }}
{{- if and $namespace (ne $namespace $home) }}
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
    name: {{ splitList ":" $account | last | quote }}
    namespace: {{ quote $home }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
