apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Else one waiting plugin would block every drain of a Node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "davit.labels" . | nindent 6 }}
