"""The ``nermend`` program.

Commands import their libraries only when they run, so that scoring starts quickly.
"""

import os
import signal
import sys
from typing import Annotated, NoReturn, TextIO

from typer import Exit, Option, Typer

from nermend import __version__
from nermend.cli import (
    analyze,
    audit,
    compare,
    convert,
    correct,
    demo,
    drop,
    explain,
    repair,
    report,
    score,
    study,
    tag,
    train,
)
from nermend.cli.terminal import say, set_encoding
from nermend.core import InputError
from nermend.core.display import printable
from nermend.core.outputs import DISK_FULL
from nermend.core.workers import collect_rarely

BAD_INPUT = 2

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
repairs = Typer(no_args_is_help=True, help="Mend a tagger's output without retraining it.")
studies = Typer(no_args_is_help=True, help="Can people tell a name's type from context or word?")

app.command("demo")(demo.demo_command)
app.command("report")(report.report_command)
app.command("score")(score.score_command)
app.command("analyze")(analyze.analyze_command)
app.command("compare")(compare.compare_command)
app.command("drop")(drop.drop_command)
app.command("explain")(explain.explain_command)
app.command("audit")(audit.audit_command)
app.command("correct")(correct.correct_command)
app.command("train")(train.train_command)
app.command("tag")(tag.tag_command)
app.command("convert")(convert.convert_command)
app.add_typer(repairs, name="repair")
repairs.command("fit")(repair.fit_command)
repairs.command("apply")(repair.apply_command)
app.add_typer(studies, name="study")
studies.command("make")(study.make_command)
studies.command("score")(study.score_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"nermend {__version__}")
        raise Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find what a named-entity tagger gets wrong, and repair its output."""


def main(arguments: list[str] | None = None) -> None:
    collect_rarely()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up
    set_encoding()
    try:
        app(arguments, prog_name="nermend", obj=sys.argv[1:] if arguments is None else arguments)
    except InputError as error:
        _refuse(error)
    except OSError as error:  # from a library: the help, or a cache of its own
        if error.errno not in DISK_FULL:
            raise
        _refuse(InputError(f"cannot write ({error.strerror})", "Free some space", error.filename))


def _refuse(error: InputError) -> NoReturn:
    for stream, text in (sys.stdout, ""), (sys.stderr, f"Error: {printable(str(error))}\n"):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            _abandon(stream)
    sys.exit(BAD_INPUT)


def _abandon(stream: TextIO) -> None:
    """Let a stream that failed lead nowhere, or Python would try it again as it exits."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())
