"""A run directory that is damaged, full, in use, or asked for something else."""

import resource
from pathlib import Path

from cluster.storage.checkpoint import read_checkpoint
from cluster.storage.run import Run
from experiments.faults.checks import QUICK, Findings
from experiments.processes import Trainer


def checkpoint_damaged(folder: Path) -> Findings:
    run_dir = folder / "run"
    with Trainer(run_dir, "--serial", "--minutes", 0.05, **QUICK) as trainer:
        assert trainer.finish() == 0
    *_, before, newest = sorted(run_dir.glob("state/*.safetensors"))
    content = bytearray(newest.read_bytes())
    content[-100] ^= 1
    newest.write_bytes(content)
    with Trainer(run_dir, "--serial", "--deals", int(newest.stem) + 1000) as trainer:
        assert trainer.finish() == 0
        assert "Falling back" in trainer.output and f"at {int(before.stem):,} deals" in trainer.output
    return {"deals lost": int(newest.stem) - int(before.stem)}


def disk_full(folder: Path) -> Findings:
    """A limit on file size fails a write partway through, as a full disk does, and needs no privileges."""
    with Trainer(folder / "run", "--serial", **QUICK) as trainer:
        trainer.wait_for_deals(1)
        resource.prlimit(trainer.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        assert trainer.finish() == 1 and "cannot write" in trainer.output and "Traceback" not in trainer.output
    return {"checkpoints still whole": len([read_checkpoint(path) for path in trainer.run_dir.glob("state/*")])}


def second_trainer(folder: Path) -> Findings:
    with Trainer(folder / "run", "--serial", **QUICK) as first:
        first.wait_for_deals(1)
        with Trainer(first.run_dir, "--serial", learning_rate=0.5) as second:
            assert second.finish() == 2 and "another trainer" in second.output
        first.wait_for_deals(1)
    assert Run.open(first.run_dir).settings.learning_rate != 0.5
    return {"message": second.output.strip()}


def settings_changed(folder: Path) -> Findings:
    run_dir = folder / "run"
    with Trainer(run_dir, "--serial", "--deals", 500, **QUICK) as trainer:
        assert trainer.finish() == 0
    with Trainer(run_dir, "--serial", "--deals", 1000, width=48, epsilon=0.1) as refused:
        assert refused.finish() == 2 and "width" in refused.output and "epsilon" not in refused.output
    with Trainer(run_dir, "--serial", "--deals", 1000, epsilon=0.1) as trainer:
        assert trainer.finish() == 0
    recorded = Run.open(run_dir).journal.of_kind("launch")[-1]["changed"]
    assert recorded == {"deals": 1000, "epsilon": 0.1}
    return {"refused": refused.output.strip(), "recorded": recorded}
