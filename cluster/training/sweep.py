"""A grid of settings times seeds. Each is an ordinary run in one directory, so the sweep resumes as they do."""

import csv
import json
import logging
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from matplotlib.figure import Figure

from cardkit.errors import InputError
from cardkit.jit import CORES
from cluster.agents.loading import load_agent
from cluster.errors import RunError
from cluster.games import load_game
from cluster.playing.duel import duel
from cluster.playing.results import Estimate
from cluster.runtime.connection import check_durable, check_reachable, connected
from cluster.runtime.memory import memory_here
from cluster.runtime.programs import SHANGYOU, Program
from cluster.storage.files import write_atomically
from cluster.storage.run import Run
from cluster.training.config_resolution import resolve_run
from cluster.training.curves import plot_fitness
from cluster.training.launch import check_agents
from cluster.training.status import get_status

MAX_RUN_COUNT = 1000
BYTES_PER_RUN = 1.5e9  # on this machine: its driver and its mirror, or all of a serial run
COMPARISON_SEED = 1 << 42  # a seed
log = logging.getLogger(__name__)

Variant = dict[str, str]  # the settings that are varied


class Trial(NamedTuple):
    variant: Variant
    overrides: dict[str, Any]
    path: Path


def parse_variants(varied: Sequence[str], one_at_a_time: bool) -> list[Variant]:
    """Return the variants of the `--vary` arguments. With `one_at_a_time`, the first values are the baseline."""
    values: dict[str, list[str]] = {}
    for text in varied:
        key, equals, listed = (part.strip() for part in text.partition("="))
        choices = [value.strip() for row in csv.reader(listed.splitlines(), skipinitialspace=True) for value in row]
        if not equals or not choices or not all(choices) or len(set(choices)) < len(choices) or key in values:
            raise InputError(f"--vary takes KEY=A,B,… with different values, and each key once, not {text!r}")
        if key in ("game", "seed", "sweep"):
            raise InputError(f"a sweep cannot vary {key}" + ("; give --seeds" if key == "seed" else ""))
        values[key] = choices
    if one_at_a_time:
        baseline = {key: choices[0] for key, choices in values.items()}
        return [baseline, *(baseline | {key: value} for key, choices in values.items() for value in choices[1:])]
    if prod(map(len, values.values())) > MAX_RUN_COUNT:
        raise InputError(f"a sweep has at most {MAX_RUN_COUNT:,} runs")
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def format_variant(variant: Variant) -> str:
    return " ".join(f"{key}={value}" for key, value in variant.items())


def _build_directory_name(variant: Variant) -> str:
    label = format_variant(variant).replace(" ", ",")
    plain = re.sub(r"[^\w.,=-]", "_", label)[:80]
    return plain if plain == label else f"{plain}-{crc32(label.encode()):08x}"


def plan_trials(overrides: Mapping[str, Any], variants: Sequence[Variant], seeds: int, directory: Path) -> list[Trial]:
    """Return a validated trial for each variant and seed, so that errors come before any run starts."""
    if len(variants) * seeds > MAX_RUN_COUNT:
        raise InputError(f"a sweep has at most {MAX_RUN_COUNT:,} runs")
    check_durable(directory)
    trials = []
    for number, variant in product(range(seeds), variants):
        trial_overrides = {"sweep": directory.resolve().name, **overrides, **variant}
        trial_overrides["seed"] = seed = resolve_run(trial_overrides, directory / "none").run.settings.seed + number
        trials.append(
            trial := Trial(variant, trial_overrides, directory / f"{_build_directory_name(variant)},seed={seed}")
        )
        settings = resolve_run(trial_overrides, trial.path).run.settings
        if not settings.has_budget:
            raise InputError("a sweep needs a budget for each run: give --minutes or --deals")
        if not number:
            check_agents(settings)
    return trials


def _is_finished(trial: Trial) -> bool:
    if not Run.exists(trial.path):
        return False
    run = resolve_run(trial.overrides, trial.path).run
    summary, entries = get_status(run), run.journal.of_kind("launch", "end")
    is_spent = run.settings.budget_spent(summary["deals"], summary["train_seconds"]) >= 1
    return is_spent and bool(entries) and entries[-1].get("outcome") == "finished"


@contextmanager
def _plan_concurrency(
    serial: bool, address: str | None, overrides: Mapping[str, Any]
) -> Iterator[tuple[int, list[str], dict[str, int]]]:
    """Yield the number of concurrent runs, their command-line options, and the settings that limit each one."""
    threads, actors, learners = (
        int(size) if (size := str(overrides.get(key))).isdigit() else 1 for key in ("threads", "actors", "learners")
    )
    memory_limit = int(memory_here() // BYTES_PER_RUN)
    if serial:
        yield (
            max(1, min(CORES // (learners * threads), memory_limit)),
            ["--serial"],
            {"threads": threads, "learners": learners},
        )
        return
    check_reachable(address)
    with connected(address, "cluster.training.distributed.placement"):
        import ray

        from cluster.training.distributed.placement import Placement, count_cores

        options, placement = (
            ["--address", ray.get_runtime_context().gcs_address],
            Placement(str(overrides.get("device", "auto"))),
        )
        if placement.uses_gpus():
            gpu_count = sum(node.gpu_count for node in placement.list_gpu_nodes().values())
            yield max(1, min(gpu_count // learners, memory_limit)), options, {"learners": learners}
            return
        largest = max(int(node["Resources"].get("CPU", 0)) for node in ray.nodes())  # every learner goes there
        fit = min(count_cores() // (learners * threads + actors), largest // threads, memory_limit // 2)
        yield max(1, fit), options, {"threads": threads, "actors": actors}


def run_trials(trials: Sequence[Trial], serial: bool, address: str | None) -> None:
    """Train the unfinished `trials`. A failed run delays no other, and on a stop the running ones save first."""
    waiting, failed = [trial for trial in trials if not _is_finished(trial)], []
    if not waiting:
        return
    running: dict[Path, tuple[Trial, Program]] = {}
    with (
        _plan_concurrency(serial, address, waiting[0].overrides) as (concurrency, options, sizes),
        ExitStack() as stack,
    ):
        log.info("%d of %d runs to go, %d at once", len(waiting), len(trials), concurrency)
        stack.callback(lambda: _stop_programs([program for _, program in running.values()]))
        while waiting or running:
            if waiting and len(running) < concurrency:
                trial = waiting.pop(0)
                running[trial.path] = trial, _start_trial(trial, options, sizes)
                continue
            time.sleep(0.2)
            for trial, program in [pair for pair in running.values() if pair[1].process.poll() is not None]:
                del running[trial.path]
                log.info("%s: %s", trial.path.name, program.output.strip().rpartition("\n")[2])
                failed += [] if _is_finished(trial) else [f"{trial.path}.log"]
    if failed:
        raise RunError(f"{len(failed)} run(s) did not finish, and the same command tries them again; see {failed[0]}")


def _start_trial(trial: Trial, options: Sequence[str], sizes: Mapping[str, int]) -> Program:
    settings = {key: value for key, value in {**sizes, **trial.overrides}.items() if value is not None}
    file = Path(f"{trial.path}.toml")
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    write_atomically(file, "".join(lines).encode())
    return Program(Path(f"{trial.path}.log"), *SHANGYOU, "train", file, "--run-dir", trial.path, *options)


def _stop_programs(programs: Sequence[Program]) -> None:
    for program in programs:
        program.process.terminate()
    for program in programs:
        with program:
            program.finish(60)


def compare_variants(trials: Sequence[Trial], opponent: str, deals: int, rules: str | None) -> list[dict[str, Any]]:
    """Return a row for each variant, best first. Its error is between seeds, or with one seed between deals."""
    game, by_label = load_game(trials[0].overrides["game"]), dict[str, list[Trial]]()
    for trial in trials:
        by_label.setdefault(format_variant(trial.variant), []).append(trial)
    opponent_agent, rows = load_agent(game.name, opponent), []
    for group in by_label.values():
        agents = (load_agent(game.name, trial.path) for trial in group)
        results = [
            duel(game, game.rules(rules), agent, opponent_agent, deals, COMPARISON_SEED, threads=CORES)
            for agent in agents
        ]
        row: dict[str, Any] = {"settings": group[0].variant, "runs": [str(trial.path) for trial in group]}
        for figure in ("score", "win_rate"):
            each = [getattr(result, figure) for result in results]
            row[figure], row[f"{figure}_se"] = Estimate.of(np.array(each)[:, 0]) if len(group) > 1 else each[0]
        rows.append(row | {"deals": int(np.mean([get_status(Run.open(trial.path))["deals"] for trial in group]))})
    return sorted(rows, key=lambda row: -row["score"])


def plot_curves(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(rows):
        for number, run in enumerate(Run.open(Path(run_dir)) for run_dir in row["runs"]):
            label = "_" if number else format_variant(row["settings"])  # the legend leaves out what begins with _
            plot_fitness(axes, run.journal.of_kind("fitness"), "yardstick", "score", label, color=f"C{index}")
            axes.set_title(f"Against {run.settings.yardstick}", parse_math=False)
    figure.savefig(path, dpi=110)
