{{- include "davit.checkValues" . }}
{{- $config := include "davit.config" . | fromYaml }}
{{- $webhooks := include "davit.webhooks" . | fromYaml }}
{{- $certSecret := and $webhooks (.Values.webhooks | default dict).certSecret }}
{{- $scheme := ternary "" ", scheme: HTTPS" (empty (include "davit.certFile" .)) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if eq (toString $config.leaderElection.enabled) "false" }}
    type: Recreate
    {{- else }}
    {{- /* With hostNetwork, a new Pod may need the port of an old one. */}}
    {{- $needsAll := and (or $webhooks (eq (int .Values.replicas) 1)) (not .Values.hostNetwork) }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ if $needsAll }}0{{ else }}1{{ end }}
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels:
      {{- include "davit.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "davit.selectorLabels" . | fromYaml) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- /* The Pods are replaced when a setting changes that they cannot reload. */}}
        {{- $restart := set (pick $config "stateDir" "server" "leaderElection" "webhooks") "logFormat" (dig "log" "format" "text" $config) }}
        {{- $_ := set $restart "protobuf" (dig "protobuf" true ($config.client | default dict)) }}
        davit.dev/restart-checksum: {{ toYaml $restart | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "davit.serviceAccount" . | quote }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- include "davit.pod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- $selector := dict "labelSelector" (dict "matchLabels" (include "davit.selectorLabels" . | fromYaml)) }}
        {{- $overNodes := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
        {{- range .Values.topologySpreadConstraints | default (list $overNodes) }}
        {{- list (ternary . (merge (deepCopy .) $selector) (hasKey . "labelSelector")) | toYaml | nindent 8 }}
        {{- end }}
      {{- include "davit.initContainers" . | nindent 6 }}
      containers:
        - name: davit
          args: {{ concat (list "run" "--config" "/etc/davit/config.yaml") (.Values.extraArgs | default list) | toJson }}
          {{- include "davit.container" . | nindent 10 }}
          ports:
            - {name: http, containerPort: {{ include "davit.port" . }}}
            {{- with $webhooks }}
            - {name: webhooks, containerPort: {{ .address | splitList ":" | last }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http{{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          # Not /readyz, or one plugin that waits for its CRD would block the rollout of all.
          readinessProbe:
            httpGet: {path: /servingz, port: http{{ $scheme }}}
            timeoutSeconds: 5
            periodSeconds: 5
          volumeMounts:
            {{- include "davit.volumeMounts" . | nindent 12 }}
            {{- if .Values.serverTlsSecret }}
            - {name: server-tls, mountPath: /etc/davit-tls, readOnly: true}
            {{- end }}
            {{- if $certSecret }}
            - {name: webhook-tls, mountPath: {{ $webhooks.certDir | quote }}, readOnly: true}
            {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        {{- include "davit.volumes" (list . (include "davit.name" .)) | nindent 8 }}
        {{- with .Values.serverTlsSecret }}
        - name: server-tls
          secret: {secretName: {{ . | quote }}}
        {{- end }}
        {{- with $certSecret }}
        - name: webhook-tls
          secret: {secretName: {{ . | quote }}}
        {{- end }}
