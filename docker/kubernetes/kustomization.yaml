# Needs the KubeRay operator, your own copies of the two images, and a secret. docs/cluster.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volumes.yaml
  - postgres.yaml
  - mlflow.yaml
  - rayjob.yaml
  - serve.yaml
  - network-policy.yaml
