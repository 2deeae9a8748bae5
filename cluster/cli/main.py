"""The `shangyou` command."""

import sys
from typing import Annotated

import typer

from cardkit.errors import InputError
from cluster.cli import advice, bench, games, logs, protocols, research, rollout, runs, table
from cluster.config.plugins import allow_plugins
from cluster.errors import RunError
from cluster.runtime.logs import configure_logging
from cluster.runtime.signals import on_stop, unwind

app = typer.Typer(
    help="Train, measure and play agents for Guandan and Doudizhu.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    runs.train,
    runs.submit,
    runs.status,
    runs.dashboard,
    runs.sync,
    runs.settings,
    research.sweep,
    research.exploit,
    games.moves,
    games.ladder,
    table.play,
    table.replay,
    advice.advise,
    rollout.serve,
    rollout.promote,
    logs.review,
    protocols.referee,
    bench.bench,
):
    app.command()(command)
app.command("eval")(games.evaluate)
app.command("import")(logs.import_logs)
bot = typer.Typer(help="Play on someone else's server.", no_args_is_help=True, rich_markup_mode=None)
bot.command()(protocols.njupt)
bot.command()(protocols.botzone)
app.add_typer(bot, name="bot")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from cluster.runtime.versions import versions

        found = versions()
        print("shangyou", found.pop("shangyou", "from source"))
        print(", ".join(f"{name} {version}" for name, version in found.items()))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show versions")] = False,
    plugins: Annotated[
        list[str] | None,
        typer.Option("--plugin", metavar="python:MODULE:NAME", help="Let runs and checkpoints use this code of yours"),
    ] = None,
) -> None:
    allow_plugins(*plugins or ())


def main() -> None:
    configure_logging()
    try:
        with on_stop(unwind):
            app(prog_name="shangyou")
    except (InputError, RunError) as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if not error.filename:
            raise
        _fail(f"cannot use {error.filename!s:.200}: {error.strerror}", 2)


def _fail(message: str, status: int) -> None:
    print(f"shangyou: {message}", file=sys.stderr)
    sys.exit(status)
