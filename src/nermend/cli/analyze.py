"""``nermend analyze``: error analysis in the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.score import show_score
from nermend.cli.terminal import note, say, say_heading, say_json, say_table
from nermend.core.display import counted, describe, percent, points
from nermend.core.errors import quoted
from nermend.formats.answer_log import FAULTS, AnswerLog
from nermend.inputs.reading import PairedReading
from nermend.scoring.scores import HEADINGS, cells

if TYPE_CHECKING:
    from nermend.analysis import Analysis

_EXAMPLES = 3
_MOST_LISTED = 8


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
    reading: PairedReading,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Errors by class, what each class costs, and examples."""
    from nermend.analysis.analyzer import analyze_files
    from nermend.analysis.result import ERROR_CLASSES

    most = _EXAMPLES if examples is None and not show else examples
    result = analyze_files(
        gold,
        predicted,
        train=train,
        language=language,
        show=show or ERROR_CLASSES,
        examples=most,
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
            _show_examples(result.analysis, topic)
        for topic in faults:
            _show_faults(result.answers, topic, most)
    else:
        _show_analysis(result.analysis, result.answers, most)


def show_classes(analysis: "Analysis") -> None:
    show_score(analysis.score)
    say("")
    say_table(analysis.class_rows(), text_columns=(0, 4))


def _show_analysis(analysis: "Analysis", answers: AnswerLog, most: int | None) -> None:
    from nermend.analysis.causes import CAUSES

    show_classes(analysis)
    say(
        "",
        f"Identification F1 {percent(analysis.identification.f1)}; "
        f"classification accuracy {percent(analysis.classification_accuracy)}%.",
    )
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
            _show_examples(analysis, kind)
    for fault in FAULTS:
        if answers.counts[fault]:
            say("")
            _show_faults(answers, fault, most)
    say("", "For the examples behind any row, add --show and its name, as in --show missing.")


def _show_examples(analysis: "Analysis", topic: str) -> None:
    shown = analysis.examples(topic)
    say_heading(topic, len(shown), analysis.totals.get(topic, 0))
    for example in shown:
        sides = example.gold, example.predicted
        gold, predicted = (describe(example.sentence, spans) for spans in sides)
        say(f"  line {example.line}: {example.context}", f"    gold {gold}, predicted {predicted}")


def _show_faults(answers: AnswerLog, kind: str, most: int | None) -> None:
    shown = answers.faults[kind][:most]
    say_heading(kind, len(shown), answers.counts[kind], f" ({FAULTS[kind]})")
    for path, line, text, label in shown:
        say(f"  {Path(path).name}:{line}: {quoted(text, 200)}" + f" as {label}" * bool(label))


def _describe_labels(counts: Mapping[str, int]) -> str:
    from nermend.analysis.error_table import UNTAGGED

    return ", ".join(
        f"{n} {'no name' if label == UNTAGGED else label}" for label, n in counts.items()
    )
