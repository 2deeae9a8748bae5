apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  replicas: 2
  selector:
    matchLabels: {app: shangyou-serve}
  template:
    metadata:
      labels: {app: shangyou-serve}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: serve
          image: shangyou:cpu
          # To follow the registry, add --agent=models:/doudizhu@champion once there is a champion.
          command: [shangyou, serve, --host=0.0.0.0, --port=8002]
          env:
            - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
            - name: SHANGYOU_TOKEN
              valueFrom:
                secretKeyRef: {name: shangyou, key: serve-token}
          readinessProbe:
            httpGet: {path: /health, port: 8002}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # until the Service has stopped sending to it
          resources:
            requests: {cpu: "1", memory: 1500Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: serve
spec:
  selector: {app: shangyou-serve}
  ports:
    - port: 8002
