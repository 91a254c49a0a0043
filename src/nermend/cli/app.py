"""The ``nermend`` program.

Commands import numpy and its kin only when they run, so that scoring starts quickly.
"""

import io
import signal
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from nermend import __version__
from nermend.cli import audit, compare, convert, diagnose, mend, page, run, study, train, why
from nermend.core import InputError
from nermend.core.display import printable
from nermend.core.workers import collect_rarely

BAD_INPUT = 2

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
repair = Typer(no_args_is_help=True, help="Mend a tagger's output without retraining it.")
studies = Typer(no_args_is_help=True, help="Can people tell a name's type from context or word?")

app.command("demo")(page.demo_command)
app.command("report")(page.report_command)
app.command("score")(diagnose.score_command)
app.command("analyze")(diagnose.analyze_command)
app.command("compare")(compare.compare_command)
app.command("drop")(compare.drop_command)
app.command("explain")(why.explain_command)
app.command("audit")(audit.audit_command)
app.command("train")(train.train_command)
app.command("tag")(run.tag_command)
app.command("convert")(convert.convert_command)
app.add_typer(repair, name="repair")
repair.command("fit")(mend.fit_command)
repair.command("apply")(mend.apply_command)
app.add_typer(studies, name="study")
studies.command("make")(study.make_command)
studies.command("score")(study.score_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"nermend {__version__}")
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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="nermend")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
