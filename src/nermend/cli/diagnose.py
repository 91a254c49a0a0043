"""The commands that describe a prediction: score and analyze."""

from typing import Annotated

from typer import Option

from nermend.analysis import analyze_files
from nermend.analysis.summary import ERROR_KINDS
from nermend.cli import options
from nermend.cli.reading import with_reading
from nermend.cli.summaries import show_analysis, show_examples, show_faults, show_score
from nermend.cli.terminal import note, say_data, say_json
from nermend.core import InputError
from nermend.formats import Reading
from nermend.formats.answer_log import FAULTS
from nermend.scoring import Align, Level, score_files
from nermend.scoring.matching import Matching
from nermend.scoring.tables import Style, conlleval_report, score_table

_EXAMPLES = 3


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
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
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
        align=align,
        scheme=scheme,
        strict=strict,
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


@with_reading()
def analyze_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    *,
    train: options.Train = None,
    language: options.Lang = None,
    show: Annotated[
        list[str] | None,
        Option(
            metavar="TOPIC",
            help="List the examples behind a figure: a class (missing), a type (PER), a confusion "
            "(ORG:LOC), a cause (nominal), unseen, inconsistent or, for a language model's "
            "answers, unplaced, unreadable, looping or unknown_label. May be repeated.",
        ),
    ] = None,
    examples: Annotated[
        int | None,
        Option(min=0, metavar="N", help=f"Per topic. Default: {_EXAMPLES}, or all with --show."),
    ] = None,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Errors by class, what each class costs, and examples."""
    most = _EXAMPLES if examples is None and not show else examples
    result = analyze_files(
        gold,
        predicted,
        train=train,
        language=language,
        show=show or ERROR_KINDS,
        examples=most,
        align=align,
        scheme=scheme,
        strict=strict,
        jobs=jobs,
        scheduler=scheduler,
        **reading,
    )
    faults = [topic for topic in show or () if topic in FAULTS]
    topics = {t: result.analysis.examples(t) for t in show or ERROR_KINDS if t not in FAULTS}
    note(result.notes)
    if as_json:
        listed = {topic: [each.to_dict() for each in found] for topic, found in topics.items()}
        say_json({**result.to_dict(), "examples": listed})
    elif show:
        for topic in topics:
            show_examples(result.analysis, topic)
        for topic in faults:
            show_faults(result.answers, topic, most)
    else:
        show_analysis(result.analysis, result.answers, most)
