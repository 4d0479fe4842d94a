{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "davit.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "davit.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- $namespace := include "davit.hostNamespace" . }}
{{- $made := ternary (list (include "davit.serviceAccount" .)) list (eq $namespace .Release.Namespace) }}
{{- range .Values.config.plugins }}
{{- if and .serviceAccount (ne (toString .enabled) "false") (not (has .serviceAccount $made)) }}
{{- $made = append $made .serviceAccount }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .serviceAccount }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
