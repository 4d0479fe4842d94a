{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "davit.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: http, protocol: TCP}
      {{- with .Values.networkPolicy.from }}
      from:
        {{- toYaml . | nindent 8 }}
        # For helm test.
        - podSelector:
            matchLabels:
              {{- include "davit.hookLabels" $ | nindent 14 }}
      {{- end }}
    {{- if include "davit.webhooks" . }}
    - ports:
        - {port: webhooks, protocol: TCP}
    {{- end }}
{{- end }}
