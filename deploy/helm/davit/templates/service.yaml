apiVersion: v1
kind: Service
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  # /status and /metrics matter most while a waiting plugin keeps the Pods unready.
  publishNotReadyAddresses: true
  selector:
    {{- include "davit.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
