"""The command table, and what happens around every command."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer

import fewfit
from fewfit.cli import flags
from fewfit.cli.options import prepared
from fewfit.cli.output import note

# Each is a module here with a function `command`. So that `--help` is quick, a module imports the
# numerical stack only inside its functions. The list in `--help` has this order.
COMMANDS = [
    # Tables
    "demo",
    "discover",
    "fit",
    "predict",
    "show",
    "export",
    # Variables, groups and rules
    "cluster",
    "rank",
    "rules",
    # Time
    "identify",
    "simulate",
    "forecast",
    # Simulators
    "sensitivity",
]


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs a command and exits: with 1 for bad input, and 2 for a mistyped command line."""
    # The collector would spend a quarter of a command's time on the libraries' own objects.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    wanted = [name for name in COMMANDS if [name] == arguments[:1]]
    program: Any = typer.main.get_command(_application(wanted or COMMANDS))
    options = [option for name in wanted for option in program.commands[name].params]
    flags.offer(flag for option in options for flag in [*option.opts, *option.secondary_opts])
    note_once = cache(note)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note_once(f"Note: {message}")
        try:
            program(arguments or ["--help"], prog_name="fewfit")
        except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
            if os.environ.get("FEWFIT_TRACEBACK"):
                raise
            note(f"Error: {_message(error)}")
            sys.exit(1)


def _application(names: Sequence[str]) -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_root)
    for name in names:
        application.command(name)(prepared(import_module(f"fewfit.cli.{name}").command))
    return application


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fewfit {fewfit.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Small, readable models from measured data. To see what it does, run: fewfit demo"""


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"There is not enough memory. {error}".strip()
    return str(error)
