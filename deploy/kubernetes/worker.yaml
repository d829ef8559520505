apiVersion: apps/v1
kind: Deployment
metadata:
  name: synapse-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: synapse, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: synapse, app.kubernetes.io/component: worker}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: worker
          image: synapse
          args: [worker, --health-bind, "0.0.0.0:8001"]
          envFrom: [{secretRef: {name: synapse}}]
          ports: [{name: health, containerPort: 8001}]
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
