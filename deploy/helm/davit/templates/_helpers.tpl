{{- define "davit.name" -}}
{{- $name := ternary .Release.Name (printf "%s-davit" .Release.Name) (contains "davit" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name -}}
{{- /* A Service's name is stricter than a release's. */ -}}
{{- ternary $name (printf "davit-%s" $name) (regexMatch "^[a-z]" $name) | replace "." "-" | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "davit.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "davit.name" .) -}}
{{- end }}

{{- define "davit.selectorLabels" -}}
app.kubernetes.io/name: davit
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "davit.labels" -}}
{{- merge (include "davit.selectorLabels" . | fromYaml) (.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{- /* For the Pods of hooks, which no Service or PodDisruptionBudget may select. */}}
{{- define "davit.hookLabels" -}}
{{- set (include "davit.labels" . | fromYaml) "app.kubernetes.io/name" "davit-hook" | toYaml -}}
{{- end }}

{{- /* Takes the root and a suffix. */}}
{{- define "davit.nameWith" -}}
{{- printf "%s-%s" (include "davit.name" (first .) | trunc 54 | trimSuffix "-") (last .) -}}
{{- end }}

{{- /*
Takes the root and an object that outlives the release. One that exists and is not this release's is
left out, since Helm would refuse to install over it.
*/}}
{{- define "davit.kept" -}}
{{- $release := (first .).Release -}}
{{- $object := last . -}}
{{- $found := lookup $object.apiVersion $object.kind ($object.metadata.namespace | default "") $object.metadata.name -}}
{{- $owner := dig "metadata" "annotations" dict $found -}}
{{- $ours := and (eq (get $owner "meta.helm.sh/release-name") $release.Name) (eq (get $owner "meta.helm.sh/release-namespace") $release.Namespace) -}}
{{- if or (not $found) $ours }}
---
{{ merge $object (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end -}}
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

{{- /* The endpoints' certificate; nothing without TLS. */}}
{{- define "davit.certFile" -}}
{{- dig "server" "tls" "certFile" "" (include "davit.config" . | fromYaml) -}}
{{- end }}

{{- /* Nothing unless the endpoints need a token. */}}
{{- define "davit.auth" -}}
{{- if eq (toString .Values.config.server.auth) "kubernetes" }}true{{ end -}}
{{- end }}

{{- /* That of the Lease, and of the plugins' ServiceAccounts. */}}
{{- define "davit.hostNamespace" -}}
{{- (.Values.config.leaderElection | default dict).namespace | default .Release.Namespace -}}
{{- end }}

{{- /* Which file an entry of config.plugins loads; nothing if it is disabled, or has an image. */}}
{{- define "davit.pluginFile" -}}
{{- if and (ne (toString .enabled) "false") (not .image) -}}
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
    {{- $name := include "davit.nameWith" (list . "webhooks") -}}
    {{- $_ = set $webhooks "service" (merge $service (dict "name" $name "namespace" .Release.Namespace "port" 443)) -}}
  {{- end -}}
  {{- toYaml $webhooks -}}
{{- end -}}
{{- end }}

{{- /* Takes a config. Nothing unless an enabled plugin has shards. */}}
{{- define "davit.shards" -}}
{{- range .plugins -}}
  {{- if and (ne (toString .enabled) "false") (gt (int .shards) 0) }}true{{ end -}}
{{- end -}}
{{- end }}

{{- /* The config before this upgrade; nothing in an install, or without a cluster. */}}
{{- define "davit.runningConfig" -}}
{{- lookup "v1" "ConfigMap" .Release.Namespace (include "davit.name" .) | dig "data" "config.yaml" "" -}}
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
{{- $_ := set $config "leaderElection" (set $election "name" ($election.name | default .Release.Name)) -}}
{{- /* Whatever a revision names its Lease, its leader holds the release's too. */ -}}
{{- $own := dict "name" .Release.Name "namespace" .Release.Namespace -}}
{{- if or (ne $election.name $own.name) (ne ($election.namespace | default $own.namespace) $own.namespace) -}}
  {{- $_ = set $election "alsoHold" ($election.alsoHold | default $own) -}}
{{- end -}}
{{- $_ = set $config "onInvalidPlugin" ($config.onInvalidPlugin | default "skip") -}}
{{- if .Values.serverTlsSecret -}}
  {{- $_ = set $config.server "tls" (dict "certFile" "/etc/davit-tls/tls.crt" "keyFile" "/etc/davit-tls/tls.key") -}}
{{- end -}}
{{- if .Values.registryAuthSecret -}}
  {{- $_ = set $config "registryAuthFile" ($config.registryAuthFile | default "/etc/davit-registry/.dockerconfigjson") -}}
{{- end -}}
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

{{- define "davit.configData" -}}
{{- dict "config.yaml" (printf "%s\n" (include "davit.config" .)) | toYaml }}
{{ end }}
