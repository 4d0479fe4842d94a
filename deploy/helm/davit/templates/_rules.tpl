{{- /*
What the election, the webhooks and each bundled plugin need, as lists of rules. A rule without a namespace is
cluster-wide, and one without a serviceAccount is the host's. A test holds these equal to what `davit rbac` prints.
*/}}

{{- define "davit.rules.lease" }}
- namespace: {{ quote .namespace }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  {{- /* With webhooks or shards, each replica has a Lease of its own. */}}
  {{- $verbs := concat (list "create") (ternary (list "delete" "list" "patch" "watch") list .webhooks) }}
  {{- $verbs = concat $verbs (ternary (list "delete" "get" "list" "update" "watch") list .shards) }}
  verbs: {{ $verbs | uniq | sortAlpha | toJson }}
{{- if not .shards }}
- namespace: {{ quote .namespace }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote .name }}]
  verbs: {{ ternary "[get, update]" "[get, update, watch]" .webhooks }}
{{- end }}
{{- end }}

{{- define "davit.rules.webhooks" }}
{{- $config := include "davit.config" . | fromYaml }}
{{- range $resource := list "mutatingwebhookconfigurations" "validatingwebhookconfigurations" }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [{{ $resource }}]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [{{ $resource }}]
  resourceNames: [{{ include "davit.webhookConfiguration" $ | quote }}]
  verbs: [delete, list, patch, watch]
{{- end }}
{{- if not $config.webhooks.certDir }}
{{- $namespace := $config.leaderElection.namespace | default .Release.Namespace | quote }}
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ printf "%s-webhook-tls" $config.leaderElection.name | quote }}]
  verbs: [list, patch, watch]
{{- end }}
{{- end }}

{{- define "davit.rules.lease-labeler" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, patch, watch]
- namespace: {{ .namespace | default "kube-system" | quote }}
  apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list, watch]
{{- end }}

{{- define "davit.rules.vip-release" }}
- apiGroups: [vpc.uk8s.ucloud.cn]
  resources: [vpcipclaims]
  verbs: [get, list, patch, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [patch]
{{- if has (toString .manageClaims | lower) (list "true" "yes" "y" "on") }}
- apiGroups: [vpc.uk8s.ucloud.cn]
  resources: [vpcipclaims]
  verbs: [delete]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- define "davit.rules.nodeca-daemon" }}
{{- $namespace := .namespace | default "openshift-image-registry" | quote }}
{{- $status := .statusResource | default dict }}
{{- $group := dig "group" "imageregistry.operator.openshift.io" $status | quote }}
{{- $resource := $status.resource | default "configs" }}
{{- $name := $status.name | default "cluster" | quote }}
- namespace: {{ $namespace }}
  apiGroups: [apps]
  resources: [daemonsets]
  verbs: [list, watch]
- namespace: {{ $namespace }}
  apiGroups: [apps]
  resources: [daemonsets]
  resourceNames: [node-ca]
  verbs: [create, patch]
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [events]
  verbs: [create]
- namespace: {{ $namespace }}
  apiGroups: [""]
  resources: [events]
  verbs: [patch]
- namespace: {{ $status.namespace | default "" | quote }}
  apiGroups: [{{ $group }}]
  resources: [{{ $resource | quote }}]
  resourceNames: [{{ $name }}]
  verbs: [get, list, watch]
- namespace: {{ $status.namespace | default "" | quote }}
  apiGroups: [{{ $group }}]
  resources: [{{ printf "%s/status" $resource | quote }}]
  resourceNames: [{{ $name }}]
  verbs: [patch]
{{- end }}

{{- define "davit.rules" }}
{{- $config := include "davit.config" . | fromYaml }}
{{- $webhooks := not (empty (include "davit.webhooks" .)) }}
{{- /* The running Pods need theirs until they have reloaded the config, and released their shards. */}}
{{- $shards := not (empty (or (include "davit.shards" $config) (include "davit.shards" (include "davit.runningConfig" . | fromYaml)))) }}
{{- $election := $config.leaderElection }}
{{- $namespace := $election.namespace | default .Release.Namespace }}
{{- /* For the Event of a refused reload. */}}
- namespace: {{ quote $namespace }}
  apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- if ne (toString $election.enabled) "false" }}
  {{- range compact (list $election $election.alsoHold) }}
    {{- $in := .namespace | default $namespace }}
    {{- include "davit.rules.lease" (dict "name" .name "namespace" $in "webhooks" (and $webhooks (eq $in $namespace)) "shards" (and $shards (eq $in $namespace))) }}
  {{- end }}
{{- end }}
{{- if $webhooks }}
  {{- include "davit.rules.webhooks" . }}
{{- end }}
{{- if include "davit.auth" . }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
{{- range $plugin := $config.plugins }}
  {{- $file := include "davit.pluginFile" . }}
  {{- $rules := "" }}
  {{- if has $file (list "lease-labeler" "vip-release" "nodeca-daemon") }}
    {{- $rules = include (printf "davit.rules.%s" $file) (.config | default dict) }}
  {{- end }}
  {{- if not .serviceAccount }}
    {{- $rules }}
  {{- else if ne (toString .enabled) "false" }}
- namespace: {{ quote $namespace }}
  apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [{{ quote .serviceAccount }}]
  verbs: [impersonate]
    {{- range fromYamlArray $rules }}
- {{ set (deepCopy .) "serviceAccount" $plugin.serviceAccount | toJson }}
      {{- if has "watch" .verbs }}
- {{ set . "verbs" (list "list" "watch") | toJson }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}
