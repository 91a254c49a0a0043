"""``nermend analyze``: error analysis in the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from nermend.analysis import Analysis, analyze_files
from nermend.analysis.causes import CAUSES
from nermend.analysis.error_table import UNTAGGED
from nermend.analysis.result import ERROR_CLASSES, class_rows
from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say, say_data, say_json, say_table
from nermend.core import InputError
from nermend.core.display import counted, describe, percent, points
from nermend.core.errors import quoted
from nermend.formats import Reading
from nermend.formats.answer_log import FAULTS, AnswerLog
from nermend.scoring import Align, Level, Score, score_files
from nermend.scoring.scores import (
    HEADINGS,
    Matching,
    Style,
    cells,
    conlleval_report,
    score_rows,
    score_table,
)

_EXAMPLES = 3

_MOST_LISTED = 8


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
        show=show or ERROR_CLASSES,
        examples=most,
        align=align,
        scheme=scheme,
        strict=strict,
        jobs=jobs,
        scheduler=scheduler,
        **reading,
    )
    faults = [topic for topic in show or () if topic in FAULTS]
    topics = {t: result.analysis.examples(t) for t in show or ERROR_CLASSES if t not in FAULTS}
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


def show_score(score: Score, unit: str = "names") -> None:
    say_table(score_rows(score, unit))


def show_analysis(
    analysis: Analysis, answers: AnswerLog | None = None, most: int | None = None
) -> None:
    show_score(analysis.score)
    _show_classes(analysis)
    if any(counts.gold or counts.predicted for counts in analysis.causes.values()):
        say("")
        causes = analysis.causes.items()
        counts = ((k, f"{c.gold:,}", f"{c.predicted:,}", CAUSES[k]) for k, c in causes)
        say_table([("cause", "missing", "spurious", ""), *counts], text_columns=(0, 3))
    if analysis.ceiling:
        say("")
        best = ((f"best of {n}", *cells(counts)[3:]) for n, counts in analysis.ceiling.items())
        say_table([("candidates", *HEADINGS[3:]), *best])
    if confusions := analysis.mistaken_types[:_MOST_LISTED]:
        say("", "Commonest confusions (GOLD:PREDICTED; O is no name)")
        say_table((f"{gold}:{given}", f"{count:,}") for (gold, given), count in confusions)
    if analysis.familiarity:
        say("")
        rows = ((k, *cells(g.counts), points(g.gain)) for k, g in analysis.familiarity.items())
        say_table([("in training", *HEADINGS, "if mended"), *rows])
    if strings := analysis.inconsistent:
        total = counted(analysis.inconsistent_strings, "inconsistent string")
        say("", f"{total}, tagged in two ways in a {analysis.unit}")
        worst = (
            (
                item.text,
                _describe_labels(item.predicted),
                _describe_labels(item.gold),
                str(item.examples[0].line),
            )
            for item in strings[:_MOST_LISTED]
        )
        say_table([("string", "tagged as", "gold", "line"), *worst], text_columns=(0, 1, 2))
    for kind, _ in analysis.by_cost:
        if analysis.examples(kind):
            say("")
            show_examples(analysis, kind)
    for fault in FAULTS:
        if answers and answers.counts[fault]:
            say("")
            show_faults(answers, fault, most)
    say("", "For the examples behind any row, add --show and its name, as in --show missing.")


def show_examples(analysis: Analysis, topic: str) -> None:
    shown, total = analysis.examples(topic), analysis.totals.get(topic, 0)
    part = f"the first {len(shown):,} of " if len(shown) < total else ""
    say(f"{topic}: {part}{counted(total, 'example')}")
    for example in shown:
        sides = example.gold, example.predicted
        gold, predicted = (describe(example.sentence, spans) for spans in sides)
        say(f"  line {example.line}: {example.context}", f"    gold {gold}, predicted {predicted}")


def show_faults(answers: AnswerLog, kind: str, most: int | None) -> None:
    shown, total = answers.faults[kind][:most], answers.counts[kind]
    part = f"the first {len(shown):,} of " if len(shown) < total else ""
    say(f"{kind}: {part}{counted(total, 'example')} ({FAULTS[kind]})")
    for path, line, text, label in shown:
        say(f"  {Path(path).name}:{line}: {quoted(text, 200)}" + f" as {label}" * bool(label))


def _show_classes(analysis: Analysis) -> None:
    say("")
    say_table(class_rows(analysis), text_columns=(0, 4))
    say(
        "",
        f"Identification F1 {percent(analysis.identification.f1)}; "
        f"classification accuracy {percent(analysis.classification_accuracy)}%.",
    )


def _describe_labels(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{n} {'no name' if label == UNTAGGED else label}" for label, n in counts.items()
    )
