apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: shangyou
spec:
  # The autoscaler brings what the program asks for: a GPU for each of `learners`, and a CPU for each of `actors`.
  entrypoint: shangyou train guandan --run-dir=/data/runs/guandan --minutes=1440 --set=learners=1 --set=actors=32 --set=device=cuda
  backoffLimit: 20  # each retry is a new cluster, which resumes from the volume
  shutdownAfterJobFinishes: true
  preRunningDeadlineSeconds: 1800  # a head that cannot be scheduled fails the try, with a reason
  # KubeRay gives a job up for good once its head has been silent for 300 s. A submitter that fails sooner is retried.
  submitterConfig: {backoffLimit: 0}
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 5
      securityContext: {runAsNonRoot: true}
      containers:
        - name: submitter
          image: shangyou:cpu
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          livenessProbe:
            exec:
              command:
                - python
                - -c
                - import os, urllib.request as r; r.urlopen(f"http://{os.environ['RAY_DASHBOARD_ADDRESS']}/api/gcs_healthz", timeout=10)
            periodSeconds: 15
            timeoutSeconds: 15
            failureThreshold: 8
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}  # KubeRay makes the token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # its cores go to the driver and the mirror
      template:
        metadata:
          labels: {app: shangyou-head}
        spec:
          enableServiceLinks: false
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: ray
              image: shangyou:cpu
              env:
                - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
              volumeMounts:
                - {name: runs, mountPath: /data}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: shangyou-runs}
    workerGroupSpecs:  # none at first, so that the job starts at once and its log says what it waits for
      - groupName: rollouts
        replicas: 0
        minReplicas: 0
        maxReplicas: 125
        rayStartParams: {}
        template:
          spec:
            securityContext: {runAsNonRoot: true}
            containers:
              - name: ray
                image: shangyou:cpu
                resources:
                  requests: {cpu: "8", memory: 8Gi}
                  limits: {cpu: "8", memory: 8Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}  # its cores are the engine threads of its learner
        template:
          spec:
            securityContext: {runAsNonRoot: true}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray
                image: shangyou:cuda
                resources:
                  requests: {cpu: "8", memory: 16Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "8", memory: 16Gi, nvidia.com/gpu: "1"}
