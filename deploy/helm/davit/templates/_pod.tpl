{{- /* What the Deployment's Pods have in common with those of the hooks. */}}

{{- define "davit.containerSecurity" -}}
{{- $defaults := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
{{- .Values.securityContext | default $defaults | toYaml -}}
{{- end }}

{{- /* Members of a Pod's spec. */}}
{{- define "davit.pod" -}}
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- /* A hook needs no permission. It has the ServiceAccount only for that one's pull secrets. */}}
{{- define "davit.hookPod" -}}
restartPolicy: Never
automountServiceAccountToken: false
{{- if lookup "v1" "ServiceAccount" .Release.Namespace (include "davit.serviceAccount" .) }}
serviceAccountName: {{ include "davit.serviceAccount" . | quote }}
{{- end }}
{{- with (.Values.affinity | default dict).nodeAffinity }}
affinity:
  nodeAffinity:
    {{- toYaml . | nindent 4 }}
{{- end }}
{{ include "davit.pod" . }}
{{- end }}

{{- /* Members of a container that runs davit. */}}
{{- define "davit.container" -}}
{{- $image := .Values.image }}
{{- $version := ternary (printf ":%s" ($image.tag | default .Chart.AppVersion)) (printf "@%s" $image.digest) (empty $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- include "davit.containerSecurity" . | nindent 2 }}
{{- range $key := list "env" "envFrom" "resources" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "davit.initContainers" -}}
{{- $security := include "davit.containerSecurity" . | fromYaml }}
{{- /* A plugin's image may name no user. OpenShift picks one itself, and refuses any other. */}}
{{- if not (or (.Values.podSecurityContext | default dict).runAsUser (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  {{- $security = merge $security (dict "runAsUser" 65532) }}
{{- end }}
{{- with .Values.pluginImages -}}
initContainers:
  {{- range . }}
  - name: plugin-{{ .name }}
    image: {{ .image | quote }}
    command: [cp, -RL, {{ printf "%s/." (.directory | default "/plugins") | quote }}, /opt/davit/plugins]
    securityContext:
      {{- toYaml $security | nindent 6 }}
    resources:
      {{- toYaml $.Values.resources | nindent 6 }}
    volumeMounts:
      - {name: plugins, mountPath: /opt/davit/plugins}
  {{- end }}
{{- end }}
{{- end }}

{{- define "davit.volumeMounts" -}}
# The whole folder: a subPath mount would never see a changed config.
- {name: config, mountPath: /etc/davit, readOnly: true}
- {name: state, mountPath: {{ .Values.config.stateDir | quote }}}
{{- if .Values.pluginImages }}
- {name: plugins, mountPath: /opt/davit/plugins, readOnly: true}
{{- end }}
{{- if .Values.cloudCredentials.secretName }}
- {name: cloud, mountPath: /etc/davit-cloud, readOnly: true}
{{- end }}
{{- if .Values.registryAuthSecret }}
- {name: registry-auth, mountPath: /etc/davit-registry, readOnly: true}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- /* Takes the root and the name of the config's ConfigMap. */}}
{{- define "davit.volumes" -}}
{{- $values := (first .).Values -}}
- name: config
  configMap: {name: {{ last . }}}
- name: state
  emptyDir: {sizeLimit: {{ $values.stateSizeLimit | default "1Gi" }}}
{{- if $values.pluginImages }}
- name: plugins
  emptyDir: {}
{{- end }}
{{- with $values.cloudCredentials.secretName }}
- name: cloud
  secret: {secretName: {{ . | quote }}}
{{- end }}
{{- with $values.registryAuthSecret }}
- name: registry-auth
  secret: {secretName: {{ . | quote }}}
{{- end }}
{{- with $values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end }}
