{{- define "davit.name" -}}
{{- $name := ternary .Release.Name (printf "%s-davit" .Release.Name) (contains "davit" .Release.Name) -}}
{{- /* A Service's name is stricter than a release's. */ -}}
{{- ternary $name (printf "davit-%s" $name) (regexMatch "^[a-z]" $name) | replace "." "-" | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "davit.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "davit.name" .) -}}
{{- end }}

{{- define "davit.labels" -}}
app.kubernetes.io/name: davit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Ends with the labels, so that a template can add to them. */}}
{{- define "davit.metadata" -}}
name: {{ include "davit.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "davit.labels" . | nindent 2 }}
{{- end }}

{{- define "davit.port" -}}
{{- .Values.config.server.address | splitList ":" | last -}}
{{- end }}

{{- define "davit.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{- /* Which plugin an entry of config.plugins loads; nothing if the entry is disabled. */}}
{{- define "davit.pluginFile" -}}
{{- if ne (toString .enabled) "false" -}}
{{- .path | default .name | base | trimSuffix ".so" -}}
{{- end -}}
{{- end }}

{{- /* The `webhooks` of the host's config; nothing if none are served. */}}
{{- define "davit.webhooks" -}}
{{- $webhooks := deepCopy (.Values.config.webhooks | default dict) -}}
{{- $service := $webhooks.service | default dict -}}
{{- $values := .Values.webhooks | default dict -}}
{{- if or $values.enabled $webhooks.url $service.name -}}
  {{- $_ := set $webhooks "address" ($webhooks.address | default ":9443") -}}
  {{- if $values.certSecret -}}
    {{- $_ = set $webhooks "certDir" ($webhooks.certDir | default "/etc/davit-webhooks") -}}
  {{- end -}}
  {{- if not $webhooks.url -}}
    {{- $name := printf "%s-webhooks" (include "davit.name" . | trunc 54 | trimSuffix "-") -}}
    {{- $_ = set $webhooks "service" (merge $service (dict "name" $name "namespace" .Release.Namespace "port" 443)) -}}
  {{- end -}}
  {{- toYaml $webhooks -}}
{{- end -}}
{{- end }}

{{- /* The host derives the same name from its Lease. */}}
{{- define "davit.webhookConfiguration" -}}
{{- $election := (include "davit.config" . | fromYaml).leaderElection -}}
{{- printf "%s.%s.davit.dev" $election.name ($election.namespace | default .Release.Namespace) -}}
{{- end }}

{{- /* The host's config, with what the chart knows filled in. */}}
{{- define "davit.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $election := $config.leaderElection | default dict -}}
{{- if and (eq (toString $election.enabled) "false") (gt (int .Values.replicas) 1) -}}
  {{- fail "with config.leaderElection.enabled=false every replica would write; set replicas=1" -}}
{{- end -}}
{{- $_ := set $config "leaderElection" (set $election "name" ($election.name | default .Release.Name)) -}}
{{- $_ = set $config "plugins" ($config.plugins | default list) -}}
{{- if .Values.pluginImages -}}
  {{- $_ = set $config "pluginDirs" (append ($config.pluginDirs | default list) "/opt/davit/plugins") -}}
{{- end -}}
{{- with include "davit.webhooks" . | fromYaml -}}
  {{- $_ = set $config "webhooks" . -}}
{{- end -}}
{{- range $config.plugins -}}
  {{- if and $.Values.cloudCredentials.secretName (eq (include "davit.pluginFile" .) "vip-release") -}}
    {{- $settings := .config | default dict -}}
    {{- $_ = set . "config" (set $settings "credentialsDir" ($settings.credentialsDir | default "/etc/davit-cloud")) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}
