apiVersion: apps/v1
kind: Deployment
metadata:
  name: synapse-web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: synapse, app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/name: synapse, app.kubernetes.io/component: web}
    spec:
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes: [{name: tmp, emptyDir: {}}]
      containers:
        - name: web
          image: synapse
          args: [web, --bind, "0.0.0.0:8000"]
          envFrom: [{secretRef: {name: synapse}}]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          ports: [{name: http, containerPort: 8000}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
---
apiVersion: v1
kind: Service
metadata:
  name: synapse-web
spec:
  selector: {app.kubernetes.io/name: synapse, app.kubernetes.io/component: web}
  ports: [{name: http, port: 80, targetPort: http}]
