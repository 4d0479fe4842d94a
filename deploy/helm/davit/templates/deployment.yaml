{{- $webhooks := include "davit.webhooks" . | fromYaml }}
{{- $certSecret := and $webhooks (.Values.webhooks | default dict).certSecret }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "davit.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if eq (toString (.Values.config.leaderElection | default dict).enabled) "false" }}
    type: Recreate
    {{- else if $webhooks }}
    # Some Pod must answer the webhooks at all times.
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- else }}
    # One waiting plugin keeps a Pod unready, which must not block a rollout.
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels:
      {{- include "davit.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "davit.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- if $webhooks }}
        {{- /* A change of these settings needs a restart. */}}
        {{- $_ := set $annotations "davit.dev/webhooks-checksum" (toYaml $webhooks | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "davit.serviceAccount" . | quote }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "davit.labels" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.pluginImages }}
      initContainers:
        {{- range . }}
        - name: plugin-{{ .name }}
          image: {{ .image | quote }}
          command: [cp, -RL, {{ printf "%s/." (.directory | default "/plugins") | quote }}, /opt/davit/plugins]
          securityContext:
            {{- include "davit.containerSecurity" . | nindent 12 }}
          resources:
            {{- toYaml $.Values.resources | nindent 12 }}
          volumeMounts:
            - {name: plugins, mountPath: /opt/davit/plugins}
        {{- end }}
      {{- end }}
      containers:
        - name: davit
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --config, /etc/davit/config.yaml]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $key := list "env" "envFrom" "resources" }}
          {{- with get $.Values $key }}
          {{- dict $key . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ include "davit.port" . }}}
            {{- with $webhooks }}
            - {name: webhooks, containerPort: {{ .address | splitList ":" | last }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: {{ ternary "/readyz" "/servingz" (empty $webhooks) }}, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          securityContext:
            {{- include "davit.containerSecurity" . | nindent 12 }}
          volumeMounts:
            # The whole folder: a subPath mount would never see a changed config.
            - {name: config, mountPath: /etc/davit, readOnly: true}
            - {name: state, mountPath: {{ .Values.config.stateDir | quote }}}
            {{- if .Values.pluginImages }}
            - {name: plugins, mountPath: /opt/davit/plugins, readOnly: true}
            {{- end }}
            {{- if .Values.cloudCredentials.secretName }}
            - {name: cloud, mountPath: /etc/davit-cloud, readOnly: true}
            {{- end }}
            {{- if $certSecret }}
            - {name: webhook-tls, mountPath: {{ $webhooks.certDir | quote }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "davit.name" . }}}
        - name: state
          emptyDir: {sizeLimit: 1Mi}
        {{- if .Values.pluginImages }}
        - name: plugins
          emptyDir: {}
        {{- end }}
        {{- with .Values.cloudCredentials.secretName }}
        - name: cloud
          secret: {secretName: {{ . | quote }}}
        {{- end }}
        {{- with $certSecret }}
        - name: webhook-tls
          secret: {secretName: {{ . | quote }}}
        {{- end }}
