{{- if gt (int .Values.replicas) 0 }}
{{- $pod := include "davit.hookPod" . | fromYaml }}
{{- if include "davit.auth" . }}
  {{- $_ := set (set $pod "automountServiceAccountToken" true) "serviceAccountName" (include "davit.serviceAccount" .) }}
{{- end }}
{{- $certFile := include "davit.certFile" . }}
{{- $ownFiles := and $certFile (not .Values.serverTlsSecret) }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "davit.nameWith" (list . "test") }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "davit.hookLabels" . | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  {{- toYaml $pod | nindent 2 }}
  containers:
    - name: test
      args:
        - wait
        - --config=/etc/davit/config.yaml
        - --address={{ include "davit.name" . }}.{{ .Release.Namespace }}.svc:8080
        - --replicas={{ .Values.replicas }}
        - --timeout={{ dig "timeout" "3m" (.Values.test | default dict) }}
        {{- with $certFile }}
        - {{ printf "--ca-file=%s/ca.crt" (dir .) | quote }}
        {{- end }}
        {{- if include "davit.auth" . }}
        - --token-file=/var/run/secrets/kubernetes.io/serviceaccount/token
        {{- end }}
      {{- include "davit.container" . | nindent 6 }}
      volumeMounts:
        - {name: config, mountPath: /etc/davit, readOnly: true}
        {{- if .Values.serverTlsSecret }}
        - {name: server-ca, mountPath: /etc/davit-tls, readOnly: true}
        {{- end }}
        {{- with and $ownFiles .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    - name: config
      configMap: {name: {{ include "davit.name" . }}}
    {{- with .Values.serverTlsSecret }}
    - name: server-ca
      secret: {secretName: {{ . | quote }}, items: [{key: ca.crt, path: ca.crt}]}
    {{- end }}
    {{- with and $ownFiles .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
