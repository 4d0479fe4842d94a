{{- with include "davit.webhooks" . | fromYaml }}
{{- if not .url }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .service.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
spec:
  selector:
    {{- include "davit.selectorLabels" $ | nindent 4 }}
  ports:
    - {name: webhooks, port: {{ .service.port }}, targetPort: webhooks}
{{- end }}
{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
---
# The host fills it in. It is in the chart so that uninstalling deletes it.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "davit.webhookConfiguration" $ | quote }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
{{- end }}
{{- end }}
