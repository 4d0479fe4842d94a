{{- if dig "enabled" true (.Values.podDisruptionBudget | default dict) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Else a Pod that cannot start would block every drain of a Node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "davit.selectorLabels" . | nindent 6 }}
{{- end }}
