"""Commands that train in order to find something out."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cardkit.errors import InputError
from cluster.agents.loading import load_agent
from cluster.cli.options import AGENT_HELP, GameName, Json, Rules
from cluster.cli.runs import Address, Assignments, Deals, Minutes, Serial, StartFrom, Target, carry_out, read_request
from cluster.config.user_files import user_path
from cluster.storage.location import DEFAULT_RUNS

EXPLOIT_MINUTES = 10
TestDeals = Annotated[int, Option(min=2, max=10**7, help="Fresh deals to measure on, each from every side")]


def exploit(
    name: GameName,
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    minutes: Annotated[float | None, Option(help=f"Of training [default: {EXPLOIT_MINUTES}]")] = None,
    deals: Deals = None,
    rules: Rules = None,
    test_deals: TestDeals = 2000,
    run_dir: Annotated[Path | None, Option(help="Resumed if it exists [default: runs/exploit-GAME-AGENT]")] = None,
    assignments: Assignments = None,
    serial: Serial = False,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Train a best response to a frozen agent, and say what it gains."""
    from cardkit.jit import CORES
    from cluster.training.exploit import build_best_response_settings, measure_gain

    request = read_request(name, EXPLOIT_MINUTES if minutes is deals is None else minutes, deals, None, assignments)
    path = user_path(
        run_dir or DEFAULT_RUNS / re.sub(r"[^\w.]+", "-", f"exploit {name} {agent} {rules or ''}").strip("-")
    )
    carry_out(
        build_best_response_settings(name, agent) | ({"rules": rules} if rules else {}) | request, path, serial, address
    )
    found = measure_gain(path, test_deals, CORES)
    gain = "Against {agent}: score {score:+.3f} ± {score_se:.3f}, won {win_rate:.1%} ± {win_rate_se:.1%}"
    print(json.dumps(found) if as_json else (gain + ", on {deals:,} fresh deals\nCurve: {plot}").format(**found))


def sweep(
    target: Target,
    varied: Annotated[
        list[str], Option("--vary", metavar="KEY=A,B,…", help='May be repeated. "Quote" a value with commas')
    ],
    seeds: Annotated[int, Option(min=1, help="Runs of each setting")] = 3,
    one_at_a_time: Annotated[bool, Option("--one-at-a-time", help="Change one key from the first values")] = False,
    opponent: Annotated[str | None, Option(help="That all are measured against [default: the yardstick]")] = None,
    test_deals: TestDeals = 1000,
    run_dir: Annotated[Path | None, Option(help="For the runs; resumed if it exists [default: runs/sweep-…]")] = None,
    minutes: Minutes = None,
    deals: Deals = None,
    start_from: StartFrom = None,
    assignments: Assignments = None,
    serial: Serial = False,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Train a grid of settings with several seeds each, and compare them."""
    from cluster.training import sweep
    from cluster.training.config_resolution import resolve_run

    if serial and address:
        raise InputError("--serial uses no Ray, so it takes no --address")
    asked, variants = (
        read_request(target, minutes, deals, start_from, assignments),
        sweep.parse_variants(varied, one_at_a_time),
    )
    folder = user_path(run_dir or DEFAULT_RUNS / "-".join(["sweep", Path(target).stem, *variants[0]])[:120])
    trials = sweep.plan_trials(asked, variants, seeds, folder)
    settings = resolve_run(trials[0].overrides, trials[0].path).run.settings
    load_agent(settings.game, opponent := opponent or settings.yardstick)
    sweep.run_trials(trials, serial, address)
    rows = sweep.compare_variants(trials, opponent, test_deals, asked.get("rules") and settings.rules)
    sweep.plot_curves(rows, plot := folder / "curves.png")
    if as_json:
        print(json.dumps({"game": settings.game, "opponent": opponent, "rows": rows, "plot": str(plot)}))
        return
    print(f"{'score':>15}{'won':>15}{'deals':>12}  settings")
    for row in rows:
        figures = "{score:+7.3f} ± {score_se:.3f}{win_rate:8.1%} ± {win_rate_se:4.1%}{deals:12,}".format(**row)
        print(f"{figures}  {sweep.format_variant(row['settings'])}")
    print(f"Against {opponent}, with the error between {'seeds' if seeds > 1 else 'deals'}. Curves: {plot}")
    print(f"In MLflow: shangyou dashboard {folder}")
