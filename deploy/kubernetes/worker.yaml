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
          args: [worker]
          envFrom: [{secretRef: {name: synapse}}]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
