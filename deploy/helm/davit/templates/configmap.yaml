apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
data:
  {{- include "davit.configData" . | nindent 2 }}
