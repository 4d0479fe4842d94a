{{- if dig "enabled" true (.Values.check | default dict) }}
{{- $name := include "davit.nameWith" (list . "check") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "davit.hookLabels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  {{- include "davit.configData" . | nindent 2 }}
---
# Tries the new config with the new image, before an upgrade changes anything.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "davit.hookLabels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 240
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- merge (include "davit.hookLabels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
    spec:
      {{- include "davit.hookPod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "davit.initContainers" . | nindent 6 }}
      containers:
        - name: check
          args: [check, --start, --config, /etc/davit/config.yaml]
          {{- include "davit.container" . | nindent 10 }}
          volumeMounts:
            {{- include "davit.volumeMounts" . | nindent 12 }}
      volumes:
        {{- include "davit.volumes" (list . $name) | nindent 8 }}
{{- end }}
