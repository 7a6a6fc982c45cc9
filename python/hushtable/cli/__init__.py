"""The `hushtable` command. Heavy imports wait inside each command, so that help is instant."""

import io
import os
import signal
import sys
import warnings

import click

from hushtable.cli.budget import budget
from hushtable.cli.check import check
from hushtable.cli.demo import demo
from hushtable.cli.evaluate import evaluate, sweep
from hushtable.cli.models import fit, inspect, sample, synth
from hushtable.cli.shared import say
from hushtable.errors import Error, QualityWarning


@click.group(
    commands=[demo, synth, fit, sample, inspect, check, evaluate, sweep, budget],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="hushtable")
def hushtable() -> None:
    """Turn a sensitive table into a differentially private synthetic one."""


def main() -> None:
    # Being told to stop unwinds like Ctrl-C, which removes half-written outputs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The commands print these themselves, as notes.
    warnings.simplefilter("ignore", QualityWarning)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that have no ε
    try:
        # A glob names the parts of one table, so it must arrive as one argument.
        hushtable(prog_name="hushtable", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(f"{error.format_message()} (see --help)", error.exit_code)
    except Error as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("out of memory: use fewer columns or rows", 1)
    except (click.Abort, KeyboardInterrupt):
        say("Interrupted.")
        os._exit(130)  # without waiting for threads that are deep in a computation


def _fail(message: str, code: int) -> None:
    say(f"Error: {message}")
    sys.exit(code)
