{{- if gt (int .Values.replicas) 0 }}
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
  {{- include "davit.hookPod" . | nindent 2 }}
  containers:
    - name: test
      args:
        - wait
        - --config=/etc/davit/config.yaml
        - --address={{ include "davit.name" . }}.{{ .Release.Namespace }}.svc:8080
        - --replicas={{ .Values.replicas }}
        - --timeout={{ dig "timeout" "3m" (.Values.test | default dict) }}
      {{- include "davit.container" . | nindent 6 }}
      volumeMounts:
        - {name: config, mountPath: /etc/davit, readOnly: true}
  volumes:
    - name: config
      configMap: {name: {{ include "davit.name" . }}}
{{- end }}
