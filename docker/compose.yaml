# A Ray head, workers, a training job, MLflow and the move server on one machine. docs/cluster.md has the steps.
name: shangyou

x-shangyou: &shangyou
  image: shangyou:${SHANGYOU_TAG:-cpu}
  pull_policy: never
  init: true
  restart: unless-stopped

x-ray-environment: &ray-environment
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN in docker/.env}
  MLFLOW_TRACKING_URI: http://mlflow:5000

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in docker/.env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=localhost, --username=mlflow]
      interval: 5s
      retries: 12

  mlflow:
    <<: *shangyou
    command:
      - mlflow
      - server
      - --backend-store-uri=postgresql+psycopg://mlflow@postgres:5432/mlflow
      - --artifacts-destination=/data/artifacts
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --allowed-hosts=mlflow:*,localhost:*,127.0.0.1:*
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in docker/.env}
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/data]
    depends_on:
      postgres: {condition: service_healthy}

  head:
    <<: *shangyou
    command:
      - ray
      - start
      - --block
      - --head
      - --port=6379
      - --num-cpus=0
      - --dashboard-host=0.0.0.0
      - --dashboard-port=8265
      - &object-store --object-store-memory=1800000000  # past shm_size, Ray would use the disk
    environment: *ray-environment
    ports: ["127.0.0.1:8265:8265"]
    volumes: [runs:/data]
    shm_size: 2gb
    healthcheck:
      test: [CMD, ray, job, list, --address=http://head:8265]
      interval: 20s
      timeout: 20s
      retries: 6

  worker:
    <<: *shangyou
    command: [ray, start, --block, --address=head:6379, "--num-cpus=${WORKER_CPUS:-1}", *object-store]
    environment: *ray-environment
    shm_size: 2gb
    deploy:
      replicas: 2
    depends_on:
      head: {condition: service_healthy}

  train:
    <<: *shangyou
    restart: "no"  # the command itself submits again, unless the fault is in the request
    stop_grace_period: 45s  # to stop the job, which saves
    command:
      - shangyou
      - submit
      - --address=http://head:8265
      - --
      - ${GAME:-guandan}
      - --run-dir=/data/runs/${GAME:-guandan}
      - --minutes=${MINUTES:-60}
    environment: *ray-environment
    depends_on:  # so that it is stopped before all that the job needs
      head: {condition: service_healthy}
      worker: {condition: service_started}
      mlflow: {condition: service_started}

  serve:
    <<: *shangyou
    profiles: [serve]
    command: [shangyou, serve, --host=0.0.0.0, --port=8002, "--agent=${AGENT:-pretrained}"]
    environment:
      SHANGYOU_TOKEN: ${SHANGYOU_TOKEN:-}  # without one it refuses to start
      MLFLOW_TRACKING_URI: http://mlflow:5000
    ports: ["127.0.0.1:8002:8002"]
    stop_grace_period: 25s

volumes:
  artifacts:
  database:
  runs:
