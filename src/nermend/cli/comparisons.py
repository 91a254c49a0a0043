"""Comparisons as tables and sentences for the terminal."""

from string import ascii_uppercase

from nermend.cli.terminal import say, say_table
from nermend.comparison import Comparison, Difference, Drop, Outcome
from nermend.comparison.drop import UNSEEN
from nermend.core.display import describe, percent, points
from nermend.scoring.scores import HEADINGS, cells

_MOST_SLICES = 6


def show_comparison(result: Comparison, examples: int) -> None:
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
        if slices := each.telling_slices[:_MOST_SLICES]:
            rows = (
                (f"  {s.title}", f"{s.first.gold:,}", *map(percent, f1s), points(s.f1))
                for s in slices
                for f1s in [(s.first.f1, s.second.f1)]
            )
            say_table([("  they differ in", "names", "A", letters[each.second], "change"), *rows])
        _show_changes(result, each, examples)


def show_drop(drop: Drop) -> None:
    lead, *parts = drop.sentences
    say(lead, *(f"  {part}" for part in parts), "")
    sides = drop.first, drop.second
    kinds: list[tuple[str, str | None, bool | None]] = [(t, t, None) for t in drop.labels]
    if UNSEEN in drop.parts:
        kinds += [("seen in training", None, False), ("unseen", None, True)]
    rows = [["gold names", "share 1", "share 2", "recall 1", "recall 2"]]
    for title, label, is_unseen in kinds:
        shares = (percent(side.share(label=label, is_unseen=is_unseen)) for side in sides)
        counts = (side.of(label=label, is_unseen=is_unseen) for side in sides)
        rows.append([title, *shares, *(percent(c.recall) if c.gold else "-" for c in counts)])
    say_table(rows)


def _show_scores(result: Comparison) -> None:
    oracle = result.oracle
    rows = [["tagger", *HEADINGS[3:], "token F1", "only it found"]]
    for letter, (name, score) in zip(ascii_uppercase, result.scores.items(), strict=False):
        by_token = percent(result.token_scores[name].f1)
        only = f"{oracle.only[name]:,}"
        rows.append([f"{letter}  {name}", *cells(score.overall)[3:], by_token, only])
    best = ["oracle combination", *cells(oracle.names)[3:], percent(oracle.tokens.f1), ""]
    say_table([*rows, best] if result.differences else [row[:-1] for row in rows])


def _format_difference(each: Difference) -> list[str]:
    counts = each.outcomes
    return [
        points(each.f1),
        " to ".join(map(points, each.interval)) if each.interval else "-",
        f"{each.p_adjusted:.4f}",
        f"{counts[Outcome.FIXED]:,}",
        f"{counts[Outcome.BROKE]:,}",
        f"-{counts[Outcome.SPURIOUS_DROPPED]:,} +{counts[Outcome.SPURIOUS_ADDED]:,}",
    ]


def _show_changes(result: Comparison, each: Difference, examples: int) -> None:
    for outcome, changes in result.examples(each, examples).items():
        for change in changes:
            old, new = change.first, change.second
            sides = old.predicted, new.predicted, new.gold
            was, now, gold = (describe(new.sentence, spans) for spans in sides)
            say(
                f"  {outcome.replace('_', ' ')}, line {new.line}: {new.context}",
                f"    from {was} to {now}" + f"; gold {gold}" * (new.predicted != new.gold),
            )
