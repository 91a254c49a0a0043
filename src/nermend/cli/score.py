"""``nermend score``: precision, recall and F1."""

from typing import Annotated

from typer import Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say_data, say_json, say_table
from nermend.core import InputError
from nermend.inputs.reading import PairedReading
from nermend.scoring import Level, Score, score_files
from nermend.scoring.scores import Matching, Style, conlleval_report, score_rows, score_table


@with_reading()
def score_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    *,
    level: Annotated[Level, Option(help="Count names, or what is inside them.")] = Level.NAME,
    untyped: Annotated[bool, Option("--untyped", help="Merge all types first.")] = False,
    match: Annotated[
        Matching, Option(help="Give partial credit, by one of SemEval-2013's schemes.")
    ] = Matching.STRICT,
    beta: Annotated[
        float | None, Option(metavar="B", help="Add F-beta, in which recall counts B times.")
    ] = None,
    reading: PairedReading,
    table: Annotated[
        Style | None, Option(case_sensitive=False, help="Print the scores in this layout.")
    ] = None,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Precision, recall and F1, overall and by type."""
    if table and as_json:
        raise InputError("there is both --table and --json", "Give only one of them")
    if table is Style.CONLLEVAL and (beta is not None or match is not Matching.STRICT):
        cause = "conlleval's layout has no place for --beta or --match"
        raise InputError(cause, "Choose another --table")
    result = score_files(
        gold,
        predicted,
        level=level,
        typed=not untyped,
        match=match,
        beta=beta,
        accuracy=table is Style.CONLLEVAL,
        jobs=jobs,
        scheduler=scheduler,
        **reading,
    )
    unit = f"{'untyped ' * untyped}{level}s" + f", {match} match" * (match is not Matching.STRICT)
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
    elif result.accuracy:
        say_data(conlleval_report(result.score, *result.accuracy))
    elif table:
        say_data(score_table(result.score, table, unit))
    else:
        show_score(result.score, unit)


def show_score(score: Score, unit: str = "names") -> None:
    say_table(score_rows(score, unit))
