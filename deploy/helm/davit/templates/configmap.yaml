apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
data:
  config.yaml: {{ printf "%s\n" (include "davit.config" .) | toYaml | indent 2 | trimPrefix "  " }}
