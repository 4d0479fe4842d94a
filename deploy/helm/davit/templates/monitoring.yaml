{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "davit.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if include "davit.certFile" . }}
      {{- $tls := dict "serverName" (printf "%s.%s.svc" (include "davit.name" .) .Release.Namespace) }}
      {{- with .Values.serverTlsSecret }}
        {{- $_ := set $tls "ca" (dict "secret" (dict "name" . "key" "ca.crt")) }}
      {{- end }}
      scheme: https
      tlsConfig:
        {{- .Values.serviceMonitor.tlsConfig | default $tls | toYaml | nindent 8 }}
      {{- end }}
      {{- if include "davit.auth" . }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $release := printf "job=%q, namespace=%q" (include "davit.name" .) .Release.Namespace }}
  {{- .Files.Get "files/alerts.yaml" | replace "job!=\"\"" $release | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "davit.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "davit.labels" . | nindent 4 }}
    {{- with .Values.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  davit.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
