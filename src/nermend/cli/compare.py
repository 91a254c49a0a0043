"""``nermend compare``: which tagger is better, and the gates for CI."""

import sys
from string import ascii_uppercase
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say, say_json, say_table
from nermend.core import InputError
from nermend.core.display import describe, percent, points, printable
from nermend.inputs.reading import PairedReading
from nermend.scoring.scores import HEADINGS, cells

if TYPE_CHECKING:
    from nermend.comparison import Comparison, Difference

GATE_FAILED = 3
_MOST_SLICES = 6


@with_reading()
def compare_command(
    gold: Annotated[str, Argument(metavar="GOLD", help=f"The right names. {options.PLACES}")],
    predictions: Annotated[
        list[str],
        Argument(metavar="PRED", help="Taggers' outputs, in any formats; the baseline first."),
    ],
    *,
    train: options.Train = None,
    fail_under: Annotated[
        float | None,
        Option(
            metavar="F1",
            help=f"Exit with {GATE_FAILED} if a PRED after the baseline, or a lone one, scores "
            "less. As 0.9 or 90.",
        ),
    ] = None,
    fail_on_regression: Annotated[
        bool,
        Option(
            "--fail-on-regression",
            help=f"Exit with {GATE_FAILED} if a PRED is significantly worse than the baseline.",
        ),
    ] = False,
    alpha: Annotated[float, Option(metavar="LEVEL", help="Of all the tests together.")] = 0.05,
    examples: Annotated[
        int, Option(min=0, metavar="N", help="Of what each PRED fixed and broke of the baseline.")
    ] = 3,
    reading: PairedReading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Which tagger is better, where, and whether by more than chance."""
    from nermend.comparison import compare_files

    if fail_under is not None and not 0 <= fail_under <= 100:
        raise InputError(f"--fail-under {fail_under:g} is not an F1", "Give one as 0.9 or 90")
    if len(predictions) == 1 and (fail_under is None or fail_on_regression):
        raise InputError("there is only one prediction", "Give the baseline, and then the others")
    result = compare_files(gold, predictions, train=train, alpha=alpha, seed=seed, **reading)
    least = fail_under / 100 if fail_under and fail_under > 1 else fail_under
    failures = result.failures(under=least, regression=fail_on_regression)
    note(result.notes)
    if as_json:
        say_json({**result.to_dict(examples), "failures": failures})
    else:
        show_comparison(result, examples)
    for failure in failures:
        print(f"Failed: {printable(failure)}", file=sys.stderr)
    if failures:
        raise Exit(GATE_FAILED)


def show_comparison(result: "Comparison", examples: int) -> None:
    """Every pair is in the table. Only those with the baseline are told in full."""
    _show_scores(result)
    if not result.differences:
        return
    say("")
    letters = dict(zip(result.scores, ascii_uppercase, strict=False))
    headings = "change", "F1", "interval", "p", "fixed", "broke", "spurious"
    pairs = (
        (f"{letters[d.first]} to {letters[d.second]}", *_format_difference(d))
        for d in result.differences
    )
    say_table([headings, *pairs])
    method = f"{100 * (1 - result.alpha):g}% intervals from {result.unit.counted(result.units)}"
    if (count := len(result.differences)) > 1:
        method += f"; they and p are corrected for {count} pairs"
    say(f"{method}.")
    for each in result.against_baseline:
        say("", each.verdict)
        if slices := each.significant_slices[:_MOST_SLICES]:
            rows = (
                (f"  {s.title}", f"{s.first.gold:,}", *map(percent, f1s), points(s.f1))
                for s in slices
                for f1s in [(s.first.f1, s.second.f1)]
            )
            say_table([("  they differ in", "names", "A", letters[each.second], "change"), *rows])
        _show_changes(result, each, examples)


def _show_scores(result: "Comparison") -> None:
    oracle = result.oracle
    rows = [["tagger", *HEADINGS[3:], "token F1", "only it found"]]
    for letter, (name, score) in zip(ascii_uppercase, result.scores.items(), strict=False):
        by_token = percent(result.token_scores[name].f1)
        only = f"{oracle.only[name]:,}"
        rows.append([f"{letter}  {name}", *cells(score.overall)[3:], by_token, only])
    best = ["oracle combination", *cells(oracle.entities)[3:], percent(oracle.tokens.f1), ""]
    say_table([*rows, best] if result.differences else [row[:-1] for row in rows])


def _format_difference(each: "Difference") -> list[str]:
    fixed, broke, dropped, added = each.outcomes.values()
    return [
        points(each.f1),
        " to ".join(map(points, each.interval)) if each.interval else "-",
        f"{each.p_adjusted:.4f}",
        f"{fixed:,}",
        f"{broke:,}",
        f"-{dropped:,} +{added:,}",
    ]


def _show_changes(result: "Comparison", each: "Difference", examples: int) -> None:
    for outcome, changes in result.examples(each, examples).items():
        for change in changes:
            old, new = change.first, change.second
            sides = old.predicted, new.predicted, new.gold
            was, now, gold = (describe(new.sentence, spans) for spans in sides)
            say(
                f"  {outcome.replace('_', ' ')}, line {new.line}: {new.context}",
                f"    from {was} to {now}" + f"; gold {gold}" * (new.predicted != new.gold),
            )
