apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shangyou-runs
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shangyou-artifacts
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shangyou-database
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
