"""A path that cannot be read is reported as such, never as missing, empty or corrupt.

File modes do not restrict root, so these tests use symlink loops (ELOOP) and mocks (EACCES).
"""

import ast
import errno
import os
import shutil
from pathlib import Path

import pytest

import cluster
from cluster.errors import UnreadablePathError
from cluster.runtime.programs import wait_until
from cluster.serving.table.room import Room
from cluster.storage.catalogue import Catalogue
from cluster.storage.database import prepare
from cluster.storage.files import is_directory, is_present, is_regular_file, list_names

ROOT = Path(__file__).parents[2]
CHECKPOINT_NAME = "000000000300.safetensors"
LOOP_MESSAGE = os.strerror(errno.ELOOP)
QUERIES = [is_present, is_directory, is_regular_file, list_names]


@pytest.fixture
def run_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(ROOT / "tests/data/run-1-doudizhu", "run"))


def replace_with_symlink_loop(path):
    if path.exists():
        path.rename(path.with_name("moved"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(path.name)


def deny_access(monkeypatch, owner, function_name, denied_path):
    original = getattr(owner, function_name)

    def call_unless_denied(path, *args, **kwargs):
        if path == denied_path:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return original(path, *args, **kwargs)

    monkeypatch.setattr(owner, function_name, call_unless_denied)


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.suffix != ".lock"}


def refresh_catalogue(catalogue):
    catalogue.refresh()
    wait_until(lambda: catalogue.is_complete, "the catalogue refresh", every=0.01)


@pytest.mark.parametrize("query", QUERIES)
def test_query_is_false_for_missing_path(tmp_path, query):
    (tmp_path / "file").touch()
    assert not query(tmp_path / "missing") and not query(tmp_path / "file/child")


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("name", ["loop", "loop/child", "dangling", "a" * 300], ids=lambda name: name[:10])
def test_query_raises_for_unreadable_path(tmp_path, query, name):
    replace_with_symlink_loop(tmp_path / "loop")
    (tmp_path / "dangling").symlink_to("unmounted")
    with pytest.raises(UnreadablePathError, match="cannot read"):
        query(tmp_path / name)


def test_list_names_rejects_regular_file(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(UnreadablePathError, match=os.strerror(errno.ENOTDIR)):
        list_names(tmp_path / "state")


@pytest.mark.parametrize(
    ("command", "unreadable_path"),
    [
        ("status run", "run"),
        ("status run run", "run/run.json"),
        ("status run", "run/journal.jsonl"),
        ("status run", "run/state"),
        ("status run", f"run/state/{CHECKPOINT_NAME}"),
        ("status run", f"run/checkpoints/{CHECKPOINT_NAME}"),
        ("train doudizhu --serial --deals 310 --run-dir run", "run/run.json"),
        ("train doudizhu --serial --deals 310 --run-dir run", "run/state"),
        ("train doudizhu --serial --deals 310 --run-dir run", f"run/state/{CHECKPOINT_NAME}"),
        ("eval doudizhu run greedy", "run"),
        ("eval doudizhu run greedy", f"run/checkpoints/{CHECKPOINT_NAME}"),
        ("eval doudizhu greedy greedy --deals 2 --record out.parquet", "out.parquet"),
        ("eval doudizhu models:/doudizhu/1 greedy", "runs/mlflow.db"),
        ("ladder doudizhu greedy random --deals 2 --plot out.png", "out.png"),
        ("review run --out out.csv", "out.csv"),
        ("review run --out out.csv", "run/records"),
        ("review run --out out.csv", "run/deal.parquet"),
        ("replay", "runs/table"),
        ("dashboard", "runs"),
        ("dashboard", "runs/mlflow.db"),
    ],
)
def test_command_reports_unreadable_path_and_writes_nothing(shangyou, run_directory, command, unreadable_path):
    replace_with_symlink_loop(Path(unreadable_path))
    files_before = read_all_files(Path())
    result = shangyou(*command.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "cannot read " in result.err and unreadable_path in result.err and LOOP_MESSAGE in result.err
    assert read_all_files(Path()) == files_before


@pytest.mark.parametrize(
    ("owner", "function_name", "name"),
    [(os, "listdir", "state"), (Path, "open", f"state/{CHECKPOINT_NAME}"), (Path, "open", "run.json")],
)
def test_resume_raises_input_error_on_permission_denied(run_directory, monkeypatch, owner, function_name, name):
    deny_access(monkeypatch, owner, function_name, run_directory / name)
    with pytest.raises(cluster.InputError, match=f"cannot read run/{name}: Permission denied"):
        cluster.train("doudizhu", run_directory, serial=True, deals=310)


def test_prepare_rejects_database_that_sqlite_cannot_open(tmp_path):
    (tmp_path / "mlflow.db/child").mkdir(parents=True)
    with pytest.raises(UnreadablePathError, match="unable to open database file"):
        prepare(tmp_path / "mlflow.db")


def test_catalogue_keeps_deals_while_directory_is_unreadable(run_directory, monkeypatch):
    refresh_catalogue(catalogue := Catalogue(run_directory))
    deals = catalogue.deals()
    with monkeypatch.context() as patch:
        deny_access(patch, os, "listdir", run_directory)
        refresh_catalogue(catalogue)
        assert deals and catalogue.deals() == deals and catalogue.unreadable() == ["run/"]
        with pytest.raises(UnreadablePathError):
            Catalogue(run_directory)
    refresh_catalogue(catalogue)
    assert catalogue.unreadable() == []


def test_room_rejects_unreadable_saved_games_directory(tmp_path):
    replace_with_symlink_loop(tmp_path / ".tables")
    with pytest.raises(UnreadablePathError, match=r"\.tables"):
        Room({}, Catalogue(tmp_path))


def test_source_avoids_path_methods_that_suppress_errors():
    calls = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / "cluster").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and isinstance(node.func, ast.Attribute)
        and node.func.attr in ("exists", "is_dir", "is_file", "glob", "rglob")
        and ast.unparse(node.func) not in ("Run.exists", "cls.exists")
    ]
    assert calls == [], "use the queries in cluster.storage.files"
