"""The command line. It parses and prints; the Python API does the work, and is imported only when needed."""

import atexit
import gc
from collections.abc import Callable
from typing import Annotated

import typer

from sstc_bench import __version__
from sstc_bench.cli import exchange, experiments, labeling, tools
from sstc_bench.cli.console import guarded

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(experiments.run, experiments.table, experiments.report, experiments.reproduce, experiments.tune),
    *(exchange.split, exchange.import_, experiments.pack, labeling.label),
    *(tools.list_, tools.check, tools.augment, tools.cache),
):
    app.command(command.__name__.rstrip("_"))(guarded(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sstc-bench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Compare semi-supervised text classifiers with significance tests, or label a file of your own.

    Exit status: 0 done, 1 some runs failed, 2 bad input. SSTC_BENCH_DEBUG=1 shows a failed run's traceback.
    """


def main() -> None:
    # Collect garbage less often. While libraries load and at exit, it would take a fifth of a short command's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app(prog_name="sstc-bench")
