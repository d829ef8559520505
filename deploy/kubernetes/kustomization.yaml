# Settings come from the Secret `synapse`. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
images:
  - {name: synapse, newName: registry.example.com/synapse, newTag: 0.1.0}
resources:
  - migrate.yaml
  - web.yaml
  # Leave out the rest for the web-only mode.
  - worker.yaml
  - clock.yaml
  - watchdog.yaml
  # - autoscaling.yaml
