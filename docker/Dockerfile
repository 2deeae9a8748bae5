# From the repository's root:
#   docker build -f docker/Dockerfile -t shangyou:cpu .
#   docker build -f docker/Dockerfile -t shangyou:cuda --build-arg TORCH_BACKEND=cu132 .
# torch's CUDA wheels bring their own libraries, so both images have the same base.
FROM python:3.14-slim-bookworm

RUN useradd --create-home --uid 1000 shangyou \
    && install -d -o shangyou -g shangyou /data /opt/numba

ARG TORCH_BACKEND=cpu
# torch.compile builds Triton's kernel launchers with a C compiler at run time. It is used only on a GPU.
RUN if [ "$TORCH_BACKEND" != cpu ]; then \
        apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*; \
    fi

WORKDIR /opt/shangyou
COPY . .
RUN pip install --no-cache-dir 'uv>=0.14,<1' \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH_BACKEND" \
        --constraint constraints.txt '.[postgres]'

USER 1000:1000
# The cache suits the CPU that builds the image. On another kind, a container compiles once more, for all that it has.
# GKE mounts the GPU's driver under /usr/local/nvidia.
ENV NUMBA_CACHE_DIR=/opt/numba \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    RAY_JOB_STOP_WAIT_TIME_S=30 \
    RAY_AUTH_MODE=token \
    RAY_worker_niceness=0 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
    PYTHONUNBUFFERED=1
# Without this file, Ray's head asks three cloud metadata services which cloud it is on.
RUN echo '{}' > "$HOME/ray_bootstrap_config.yaml" && python -m cluster.warm_up

WORKDIR /data
CMD ["shangyou", "--help"]
