# MLflow has no login, so only the trainer and the move server may reach it. Only MLflow may reach the database.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shangyou-mlflow
spec:
  podSelector:
    matchLabels: {app: shangyou-mlflow}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: shangyou-head}
        - podSelector:
            matchLabels: {app: shangyou-serve}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shangyou-postgres
spec:
  podSelector:
    matchLabels: {app: shangyou-postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: shangyou-mlflow}
