apiVersion: v1
kind: Service
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  # /status and /metrics matter most while a Pod is unready.
  publishNotReadyAddresses: true
  selector:
    {{- include "davit.selectorLabels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
