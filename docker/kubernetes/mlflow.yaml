apiVersion: apps/v1
kind: Deployment
metadata:
  name: mlflow
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: shangyou-mlflow}
  template:
    metadata:
      labels: {app: shangyou-mlflow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would set MLFLOW_PORT to a URL
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: mlflow
          image: shangyou:cpu
          command:
            - mlflow
            - server
            - --backend-store-uri=postgresql+psycopg://mlflow@postgres:5432/mlflow
            - --artifacts-destination=/data/artifacts
            - --host=0.0.0.0
            - --port=5000
            - --workers=1
            - --allowed-hosts=mlflow:*,localhost:*,127.0.0.1:*
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: shangyou, key: postgres-password}
          readinessProbe:
            httpGet: {path: /health, port: 5000}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          volumeMounts:
            - {name: artifacts, mountPath: /data}
      volumes:
        - name: artifacts
          persistentVolumeClaim: {claimName: shangyou-artifacts}
---
apiVersion: v1
kind: Service
metadata:
  name: mlflow
spec:
  selector: {app: shangyou-mlflow}
  ports:
    - port: 5000
