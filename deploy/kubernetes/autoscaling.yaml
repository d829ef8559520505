# Needs KEDA, which connects from its own namespace: DATABASE_URL must name its host in full.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: synapse-worker
spec:
  scaleTargetRef: {name: synapse-worker}
  # The view counts waiting work, not work in hand: scaling to zero would stop a busy worker.
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: postgresql
      metadata:
        connectionFromEnv: DATABASE_URL
        query: SELECT runnable FROM synapse_queue_depth
        targetQueryValue: "20"
