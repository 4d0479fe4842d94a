{{- $election := (include "davit.config" . | fromYaml).leaderElection }}
{{- if and (.Values.flowSchema | default dict).enabled (ne (toString $election.enabled) "false") }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ printf "%s.%s" (include "davit.name" .) .Release.Namespace | quote }}
  labels:
    {{- include "davit.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: {{ .Values.flowSchema.priorityLevel | quote }}
  matchingPrecedence: {{ .Values.flowSchema.matchingPrecedence }}
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "davit.serviceAccount" . | quote }}
            namespace: {{ .Release.Namespace | quote }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: {{ list ($election.namespace | default .Release.Namespace) .Release.Namespace | uniq | toJson }}
{{- end }}
