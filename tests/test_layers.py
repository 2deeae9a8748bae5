import ast
import re
from pathlib import Path

import pytest

import cluster

ROOT = Path(__file__).parents[1]
LAYERS = re.findall(r"^(\w+)  +\w", cluster.__doc__, re.M)
TRAINING = ["selfplay", "learning", "distributed", "tracking"]


def imports_under(folder):
    """Every imported name, with its file, whether at the top or inside a function."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, f"{prefix}{alias.name}.") for alias in node.names)


def offenders(folder, forbidden):
    prefixes = tuple(f"{name}." for name in forbidden)
    return [(file, name) for file, name in imports_under(folder) if name.startswith(prefixes)]


def test_every_package_is_a_layer():
    assert sorted(LAYERS) == sorted(path.parent.name for path in ROOT.glob("cluster/*/__init__.py"))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    later = [f"cluster.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :]]
    assert offenders(f"cluster/{layer}", [*later, "experiments"]) == []


@pytest.mark.parametrize("part", ["selfplay", "learning"])
def test_the_core_knows_neither_ray_nor_mlflow_nor_the_games(part):
    later = [f"cluster.training.{name}" for name in TRAINING[TRAINING.index(part) + 1 :]]
    assert offenders(f"cluster/training/{part}", [*later, "ray", "mlflow", "guandan_env", "doudizhu_env"]) == []


@pytest.mark.parametrize("package", ["cardkit", "guandan_env", "doudizhu_env"])
def test_the_engines_stand_alone(package):
    others = {"cluster", "torch", "guandan_env", "doudizhu_env"} - {package}
    assert offenders(package, others) == []
