{{- /* Refuses the values that cannot work. The hook in check.yaml finds the rest. */}}

{{- /* A duration in Go's syntax, as a number. */}}
{{- define "davit.seconds" -}}
{{- $units := dict "h" 3600 "m" 60 "s" 1 "ms" 1e-3 "us" 1e-6 "µs" 1e-6 "ns" 1e-9 -}}
{{- $seconds := 0.0 -}}
{{- range regexFindAll "[0-9.]+[^0-9.]+" . -1 -}}
  {{- $seconds = addf $seconds (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[^0-9.]+" .))) -}}
{{- end -}}
{{- $seconds -}}
{{- end }}

{{- /* Takes a key of the config, its value, and who must reach it. */}}
{{- define "davit.checkAddress" -}}
{{- if regexMatch "(?i)^(127\\.|localhost:|\\[::1\\])|:0+$" (index . 1) -}}
  {{- fail (printf "config.%s is %q, which %s cannot reach; use a fixed port on every interface, as in \":8080\"" (index . 0) (index . 1) (index . 2)) -}}
{{- end -}}
{{- end }}

{{- define "davit.checkPlugins" -}}
{{- $bundled := list "lease-labeler" "nodeca-daemon" "vip-release" -}}
{{- $others := or .Values.pluginImages .Values.config.pluginDirs .Values.rbac.extraRules (not .Values.rbac.create) -}}
{{- $names := list -}}
{{- range .Values.config.plugins -}}
  {{- if has .name $names -}}
    {{- fail (printf "config.plugins has the name %q twice; to run a plugin twice, give each entry its own name and the same path" .name) -}}
  {{- end -}}
  {{- $names = append $names .name -}}
  {{- if and .image .path -}}
    {{- fail (printf "the plugin %q has both image and path; keep one of them" .name) -}}
  {{- end -}}
  {{- if and .image (not (contains "@sha256:" .image)) -}}
    {{- fail (printf "the image of the plugin %q needs a digest; append \"@\" and the output of `oras resolve %s`" .name .image) -}}
  {{- end -}}
  {{- if and (include "davit.pluginFile" .) (not (or .path $others (has .name $bundled))) -}}
    {{- fail (printf "config.plugins has the unknown plugin %q; the bundled ones are %s, and any other needs image, path or pluginImages" .name (join ", " $bundled)) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{- /* Refuses the renames of the Lease that a rolling update cannot make. */}}
{{- define "davit.checkLease" -}}
{{- $new := (include "davit.config" . | fromYaml).leaderElection -}}
{{- $before := include "davit.runningConfig" . | fromYaml -}}
{{- $old := $before.leaderElection | default dict -}}
{{- $lease := printf "%s/%s" ($old.namespace | default .Release.Namespace) ($old.name | default .Release.Name) -}}
{{- $held := list (printf "%s/%s" .Release.Namespace .Release.Name) (printf "%s/%s" ($new.namespace | default .Release.Namespace) $new.name) -}}
{{- /* Pods of a chart that knew no alsoHold have no Lease in common with those of another name. */ -}}
{{- if not (or $old.alsoHold (has $lease $held)) -}}
  {{- fail (printf "the running Pods hold only the Lease %s; upgrade once with that Lease, and rename it in a second upgrade" $lease) -}}
{{- end -}}
{{- if and $before.webhooks (ne $lease (last $held)) (gt (int .Values.replicas) 0) -}}
  {{- fail (printf "the webhooks' certificate and configurations are named after the Lease %s; to rename it, set replicas=0 in the same upgrade" $lease) -}}
{{- end -}}
{{- end }}

{{- define "davit.checkValues" -}}
{{- $config := include "davit.config" . | fromYaml -}}
{{- if and (eq (toString $config.leaderElection.enabled) "false") (gt (int .Values.replicas) 1) -}}
  {{- fail "with config.leaderElection.enabled=false every replica would write; set replicas=1" -}}
{{- end -}}
{{- if and (eq (toString $config.leaderElection.enabled) "false") (include "davit.shards" $config) -}}
  {{- fail "a plugin has shards, which need config.leaderElection.enabled" -}}
{{- end -}}
{{- include "davit.checkAddress" (list "server.address" $config.server.address "the probes") -}}
{{- with include "davit.webhooks" . | fromYaml -}}
  {{- if not .url -}}
    {{- include "davit.checkAddress" (list "webhooks.address" .address "the API server") -}}
  {{- end -}}
{{- end -}}
{{- $timeout := $config.shutdownTimeout | default "25s" -}}
{{- if lt (float64 .Values.terminationGracePeriodSeconds) (float64 (include "davit.seconds" $timeout)) -}}
  {{- fail (printf "terminationGracePeriodSeconds (%v) is below config.shutdownTimeout (%s), so a Pod would be killed while it drains" .Values.terminationGracePeriodSeconds $timeout) -}}
{{- end -}}
{{- include "davit.checkPlugins" . -}}
{{- include "davit.checkLease" . -}}
{{- end }}
