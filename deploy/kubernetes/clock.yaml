apiVersion: batch/v1
kind: CronJob
metadata:
  name: synapse-clock
spec:
  schedule: "* * * * *"
  # Any number of ticks may run at once, so a stuck one holds up no other.
  concurrencyPolicy: Allow
  startingDeadlineSeconds: 60
  jobTemplate:
    spec:
      backoffLimit: 0  # The next minute is the retry.
      activeDeadlineSeconds: 300
      template:
        metadata:
          labels: {app.kubernetes.io/name: synapse, app.kubernetes.io/component: clock}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          volumes: [{name: tmp, emptyDir: {}}]
          containers:
            - name: clock
              image: synapse
              args: [scheduler_tick]
              envFrom: [{secretRef: {name: synapse}}]
              resources:
                requests: {cpu: 250m, memory: 256Mi}
                limits: {memory: 1Gi}
              securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: tmp, mountPath: /tmp}]
