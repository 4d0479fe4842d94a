apiVersion: v1
kind: ServiceAccount
metadata: {name: davit, namespace: davit-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: davit, namespace: davit-system}
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: davit, app.kubernetes.io/instance: davit}
  template:
    metadata:
      labels: {app.kubernetes.io/name: davit, app.kubernetes.io/instance: davit}
    spec:
      serviceAccountName: davit
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: davit, app.kubernetes.io/instance: davit}
      containers:
        - name: davit
          image: davit
          imagePullPolicy: IfNotPresent
          args: [run, --config, /etc/davit/config.yaml]
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /servingz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/davit, readOnly: true}
            - {name: state, mountPath: /var/lib/davit}
      volumes:
        - name: config
          configMap: {name: davit}
        - name: state
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: davit, namespace: davit-system}
spec:
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: davit, app.kubernetes.io/instance: davit}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: davit, namespace: davit-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: davit, app.kubernetes.io/instance: davit}
