import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import yaml

DOCKER = Path(__file__).parents[2] / "docker"
COMPOSE = yaml.safe_load((DOCKER / "compose.yaml").read_text())
LISTED = yaml.safe_load((DOCKER / "kubernetes/kustomization.yaml").read_text())["resources"]
OBJECTS = [found for name in LISTED for found in yaml.safe_load_all((DOCKER / "kubernetes" / name).read_text())]
(RAY_JOB,) = (found for found in OBJECTS if found["kind"] == "RayJob")


def nested(value):
    yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nested(child)


def values_of(key, tree):
    return [found[key] for found in nested(tree) if isinstance(found, dict) and key in found]


def test_the_compose_file_fits_its_schema():
    checker = sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"
    assert subprocess.run([*checker, DOCKER / "compose.yaml"]).returncode == 0


def test_the_core_objects_fit_their_schemas():
    assert {*LISTED, "kustomization.yaml"} == {path.name for path in DOCKER.glob("kubernetes/*")}
    for found in OBJECTS:
        if found is not RAY_JOB:
            kubernetes_validate.validate(found, "1.33", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(OBJECTS[0] | {"spec": {"accessMode": []}}, "1.33", strict=True)


def test_the_ray_job_fits_kuberays_schema(conformance):
    schema = json.loads((conformance / "rayjob.v1.schema.json").read_text())
    for part in list(nested(schema)):
        if isinstance(part, dict) and part.get("type") == "object" and "properties" in part:
            part.setdefault("additionalProperties", False)
    jsonschema.validate(RAY_JOB, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(RAY_JOB | {"spec": RAY_JOB["spec"] | {"backofLimit": 1}}, schema)


def test_the_parts_agree():
    assert f"ray=={values_of('rayVersion', RAY_JOB)[0]}\n" in (DOCKER.parent / "constraints.txt").read_text()
    assert COMPOSE["services"]["mlflow"]["command"] in values_of("command", OBJECTS)
    claims = {found["metadata"]["name"] for found in OBJECTS if found["kind"] == "PersistentVolumeClaim"}
    assert set(values_of("claimName", OBJECTS)) == claims
    assert all(labels in values_of("labels", OBJECTS) for labels in values_of("matchLabels", OBJECTS))


def test_rays_object_store_fits_in_shared_memory():
    for service in (COMPOSE["services"][name] for name in ("head", "worker")):
        (size,) = (word.partition("=")[2] for word in service["command"] if word.startswith("--object-store-memory"))
        assert int(size) < int(service["shm_size"].removesuffix("gb")) << 30


def test_the_job_starts_without_workers_and_every_worker_has_cores_for_actors():
    for group in RAY_JOB["spec"]["rayClusterSpec"]["workerGroupSpecs"]:
        assert group["minReplicas"] == group["replicas"] == 0 and "num-cpus" not in group["rayStartParams"]


def test_nothing_is_exposed_and_no_secret_has_a_default():
    assert all(port.startswith("127.0.0.1:") for ports in values_of("ports", COMPOSE) for port in ports)
    assert not any("type" in found["spec"] for found in OBJECTS if found["kind"] == "Service")
    for name in ("RAY_AUTH_TOKEN", "POSTGRES_PASSWORD", "PGPASSWORD"):
        assert {":?" in value for value in values_of(name, COMPOSE)} == {True}
    assert not any("PASSWORD" in each["name"] and "value" in each for env in values_of("env", OBJECTS) for each in env)
    assert values_of("authOptions", RAY_JOB) == [{"mode": "token"}]
    assert "\nUSER 1000" in (DOCKER / "Dockerfile").read_text()
