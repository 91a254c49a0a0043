"""Results as tables and sentences for the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from nermend.analysis import Analysis
from nermend.analysis.causes import CAUSES
from nermend.analysis.consistency import UNTAGGED
from nermend.analysis.tables import class_rows
from nermend.cli.terminal import say, say_table
from nermend.core.display import counted, described, percent, points
from nermend.core.errors import quoted
from nermend.formats.answer_log import FAULTS, AnswerLog
from nermend.scoring import Score
from nermend.scoring.tables import HEADINGS, cells, score_rows

if TYPE_CHECKING:
    from nermend.repair import Fit

_MOST_LISTED = 8


def in_words(sizes: Mapping[str, int]) -> str:
    sentences, tokens, names = (counted(sizes[f"{n}s"], n) for n in ("sentence", "token", "name"))
    return f"{sentences} and {tokens}, with {names}"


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
            (item.text, _tally(item.predicted), _tally(item.gold), str(item.examples[0].line))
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
        gold, predicted = (described(example.sentence, spans) for spans in sides)
        say(f"  line {example.line}: {example.context}", f"    gold {gold}, predicted {predicted}")


def show_faults(answers: AnswerLog, kind: str, most: int | None) -> None:
    shown, total = answers.faults[kind][:most], answers.counts[kind]
    part = f"the first {len(shown):,} of " if len(shown) < total else ""
    say(f"{kind}: {part}{counted(total, 'example')} ({FAULTS[kind]})")
    for path, line, text, label in shown:
        say(f"  {Path(path).name}:{line}: {quoted(text, 200)}" + f" as {label}" * bool(label))


def show_fit(fit: Fit, command: str) -> None:
    """``command`` acts on the fit's advice."""
    from nermend.repair.tables import coverage_line, option_rows, stage_rows, type_rows

    if rows := type_rows(fit):
        say_table(rows, text_columns=(0, 2, 3))
        say("")
    if fit.beliefs:
        say_table(stage_rows(fit))
        say("")
    say(fit.verdict, coverage_line(fit))
    if fit.options:
        say("")
        say_table(option_rows(fit))
    if fit.advice:
        say("", fit.advice, *[f"  {command}"] * bool(command), "")


def _show_classes(analysis: Analysis) -> None:
    say("")
    say_table(class_rows(analysis), text_columns=(0, 4))
    say(
        "",
        f"Identification F1 {percent(analysis.identification.f1)}; "
        f"classification accuracy {percent(analysis.classification_accuracy)}%.",
    )


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{n} {'no name' if label == UNTAGGED else label}" for label, n in counts.items()
    )
