"""What every command has in common, and the set-up."""

import os
import pty
import re
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from cluster.runtime.programs import SHANGYOU
from cluster.runtime.versions import git_commit
from experiments.processes import Program
from scripts import install_torch

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_version_is_the_projects(shangyou):
    assert shangyou("--version").out.startswith(f"shangyou {PROJECT['version']}\n")


def test_the_commit_is_known_only_in_a_clone_and_says_if_files_have_changed(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "file").write_text("one")
    for words in ("init", "add file", "-c user.name=a -c user.email=a@example.com commit -m a", "tag v1"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True, capture_output=True)
    assert re.fullmatch("[0-9a-f]{40}", commit := git_commit(tmp_path)) and git_commit(tmp_path / "inner") is None
    (tmp_path / "file").write_text("other")
    assert git_commit(tmp_path) == f"{commit}-dirty"


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_a_stopped_command_leaves_no_partial_file(tmp_path, stop, status):
    words = "eval", "doudizhu", "greedy", "random", "--deals", 10**8, "--record", tmp_path / "out/deals.parquet"
    with Program(tmp_path / "log", "env", "--default-signal=HUP", *SHANGYOU, *words) as command:
        command.wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("out/*.partial")), "deals")
        command.process.send_signal(stop)
        assert command.finish() == status and not command.output
    assert not any(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("eval doudizhu greedy random --deals 100", "600/600"),
        ("eval guandan greedy random --matches 3", "6/6"),
        ("ladder doudizhu greedy random planner --deals 10", "180/180"),
    ],
)
def test_a_terminal_is_shown_progress_and_a_pipe_only_the_result(tmp_path, words, count):
    ours, theirs = pty.openpty()
    options = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}, "stdout": subprocess.PIPE, "stderr": theirs}
    with subprocess.Popen([*SHANGYOU, *words.split(), "--json"], **options) as command:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # at its end
            while more := os.read(ours, 4096):
                shown += more
        assert command.stdout.read().startswith(b"{") and count.encode() in shown
    os.close(ours)


@pytest.mark.parametrize(
    ("words", "content", "cause"),
    [
        ("train a.toml --serial", "seed = " + "9" * 5000, "not valid TOML"),
        ("advise doudizhu a.toml", '{"hand": ' + "9" * 5000 + "}", "not valid JSON"),
        ("train guandan --serial --run-dir ~nobody_x/a", "", "a user that this machine does not have"),
        ("train guandan --serial --run-dir " + "a" * 300, "", "too long"),
        ("status " + "a" * 300, "", "name too long"),
        ("submit --address head:6379 guandan", "", "the dashboard's URL"),
    ],
    ids=range(6),
)
def test_odd_input_gets_one_message(shangyou, tmp_path, monkeypatch, words, content, cause):
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text(content)
    result = shangyou(*words.split())
    assert (result.status, result.err.count("\n")) == (2, 1) and re.search(cause, result.err)


def test_windows_is_sent_to_wsl(shangyou, tmp_path, monkeypatch):
    import cluster.training.driver_watchdog  # noqa: F401  # while this is still Linux

    monkeypatch.setattr(sys, "platform", "win32")
    result = shangyou("train", "guandan", "--run-dir", tmp_path / "run")
    assert result.status == 2 and "WSL" in result.err and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("has_gpu", "answers", "indexes"),
    [
        (True, [], []),
        (False, [True], ["configured"]),
        (False, [False, True], ["configured", "torch's"]),
        (False, [False, False], ["configured", "torch's"]),
    ],
)
def test_pytorchs_index_is_asked_only_for_a_cpu_build_that_the_configured_one_lacks(
    monkeypatch, has_gpu, answers, indexes
):
    asked, replies = [], iter(answers)

    def pip(*words):
        asked.append("torch's" if install_torch.PYTORCHS_INDEX in words else "configured")
        return next(replies)

    monkeypatch.setattr(install_torch, "pip", pip)
    monkeypatch.setattr(install_torch, "distributions", lambda name: [])
    monkeypatch.setattr(install_torch, "has_gpu", lambda: has_gpu)
    monkeypatch.setattr(sys, "platform", "linux")
    install_torch.main("auto")
    assert asked == indexes
