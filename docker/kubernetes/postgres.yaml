apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: shangyou-postgres}
  template:
    metadata:
      labels: {app: shangyou-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: postgres
          image: postgres:17
          env:
            - {name: POSTGRES_USER, value: mlflow}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: shangyou, key: postgres-password}
          readinessProbe:
            exec:
              command: [pg_isready, --host=localhost, --username=mlflow]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          volumeMounts:
            - {name: database, mountPath: /var/lib/postgresql/data}
      volumes:
        - name: database
          persistentVolumeClaim: {claimName: shangyou-database}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app: shangyou-postgres}
  ports:
    - port: 5432
