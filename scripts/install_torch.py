"""Install torch's CPU build on a Linux machine with no NVIDIA GPU, where the usual one is 2.7 GB of CUDA.

`make setup` runs this before it installs the rest, which brings the usual build if there is still none.
"""

import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

PYTORCHS_INDEX = "https://download.pytorch.org/whl/cpu"


def has_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def wants_cpu_build(choice: str) -> bool:
    """`choice` is auto, cpu or cuda. Other systems have only the one build."""
    return sys.platform == "linux" and (choice == "cpu" or (choice == "auto" and not has_gpu()))


def pip(*arguments: str) -> bool:
    return subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], capture_output=True).returncode == 0


def install_cpu_build(version: str) -> bool:
    """From the configured index if it has one, and only then from PyTorch's own."""
    install = "install", "--no-deps", f"torch=={version}+cpu"
    return pip(*install) or pip(*install, "--index-url", PYTORCHS_INDEX, "--retries=1", "--timeout=15")


def main(choice: str) -> None:
    if choice not in ("auto", "cpu", "cuda"):
        sys.exit(f"TORCH is auto, cpu or cuda, not {choice!r}")
    constraints = Path(__file__).parents[1].joinpath("constraints.txt").read_text()
    (version,) = re.findall(r"^torch==(.+)$", constraints, re.M)
    installed = next((found.version for found in distributions(name="torch")), "")
    if not wants_cpu_build(choice):
        if installed.endswith("+cpu"):  # a GPU has come since
            pip("uninstall", "--yes", "torch")
    elif choice == "cpu" or installed.partition("+")[0] != version:
        print(f"Installing the CPU build of torch {version}; `make TORCH=cuda` takes the one for GPUs", flush=True)
        if not install_cpu_build(version):
            print("No index that can be reached has it, so the larger usual build is installed instead")


if __name__ == "__main__":
    main(sys.argv[1])
