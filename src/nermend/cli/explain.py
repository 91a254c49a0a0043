"""``nermend explain``: whether a tagger reads the word or its context."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import PREDICTION, with_reading
from nermend.cli.terminal import note, running_tagger, say, say_heading, say_json, say_table
from nermend.core.display import counted, percent
from nermend.formats import Reading

if TYPE_CHECKING:
    from nermend.explain import Case, Explanation
    from nermend.explain.result import CaseTotals

_EXAMPLES = 3
_SHARES = {
    "seen": "of the name tokens were seen in training with the same type",
    "honorifics": "of the persons follow an honorific",
    "sports": "of the organisations stand in sports scores",
}


@with_reading(without=PREDICTION)
def explain_command(
    tagger: Annotated[str, Argument(metavar="TAGGER", help=options.TAGGER_FORMS)],
    gold: Annotated[str, Argument(metavar="GOLD", help="Text with the right tags.")],
    *,
    train: options.Train = None,
    swaps: Annotated[
        int | None,
        Option(metavar="N", help="Swap every name N times for each kind. Default: a sample, once."),
    ] = None,
    all_tokens: Annotated[
        bool, Option("--all-tokens", help="Probe every token, one at a time, and count tokens.")
    ] = False,
    limit: Annotated[
        int | None, Option(metavar="N", help="Probe a sample of N names, and give intervals.")
    ] = None,
    inside: Annotated[
        bool, Option("--inside", help="Add a gated tagger's gates, or a transformer's attention.")
    ] = False,
    show: Annotated[
        list[str] | None,
        Option(metavar="TOPIC", help="List the names with a verdict or a cause. May repeat."),
    ] = None,
    output: Annotated[
        str | None, options.output("FILE", "Every verdict (.tsv, .csv, .json, .jsonl).")
    ] = None,
    exact: options.Exact = False,
    cache: options.Cache = None,
    reading: Reading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Did the tagger read each name, or the sentence around it?"""
    from nermend.explain.cases import check_topic
    from nermend.live import explain_file

    for topic in show or ():
        check_topic(topic)
    with running_tagger(tagger, cache, gold, train, output) as progress:
        result = explain_file(
            tagger,
            gold,
            output=output,
            train=train,
            swaps=swaps,
            all_tokens=all_tokens,
            limit=limit,
            inside=inside,
            exact=exact,
            seed=seed,
            progress=progress,
            **reading,
        )
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
        return
    for topic in show or ():
        _show_cases(topic, result.examples(topic), None)
    if not show:
        _show_explanation(result)
    if output:
        say(f"Wrote {output}")


def _show_explanation(result: "Explanation") -> None:
    from nermend.explain.cases import MEANINGS, Cause

    overall = result.overall
    say(*result.findings, "")
    if overall.names < result.total:
        say(f"A sample of {overall.names:,} of the {counted(result.total, result.unit)}.", "")

    def bounds(key: str) -> list[str]:
        return [" to ".join(map(percent, result.intervals[key]))] if result.intervals else []

    extra = ["95% interval"] * bool(result.intervals)
    scores = (
        (key.replace("_", " "), *map(percent, (c.precision, c.recall, c.f1)), *bounds(key))
        for key, c in overall.scores.items()
    )
    say_table([(f"{result.unit}s", "precision", "recall", "F1", *extra), *scores])
    verdicts = (
        (key, f"{count:,}", percent(overall.share(key)), *bounds(key), MEANINGS[key])
        for key, count in overall.verdicts.items()
    )
    say("")
    headings = "verdict", f"{result.unit}s", "%", *extra, ""
    say_table([headings, *verdicts], text_columns=(0, len(headings) - 1))
    _show_groups("% by type", result.by_type)
    _show_groups("% by training", result.by_familiarity)
    _show_instruments(result)
    for cause in Cause:
        if cases := result.examples(cause):
            say("")
            _show_cases(cause, cases, _EXAMPLES)
    say("")
    if result.invented:
        say(f"The unseen names for {', '.join(result.invented)} were invented from the gold's.")
    if not result.by_familiarity:
        say("Add --train, the tagger's training text, to tell seen names from unseen ones.")
    say("To list the names behind a row, add --show and its name, as in --show context.")


def _show_cases(topic: str, cases: Sequence["Case"], most: int | None) -> None:
    shown = [case.to_dict() for case in cases[:most]]
    say_heading(topic, len(shown), len(cases))
    for case in shown:
        say(
            "  line {line}: {excerpt}".format_map(case),
            "    gold {gold}; tagged {full}; word alone {word_only}; "
            "context alone {context_only}".format_map(case),
        )


def _show_groups(title: str, groups: Mapping[str, "CaseTotals"]) -> None:
    from nermend.explain import Verdict

    if not groups:
        return
    rows = [(title, "gold", "right", *Verdict, "if unseen")]
    for key, tally in groups.items():
        shares = tally.scores["full"].recall, *map(tally.share, Verdict)
        swaps = tally.swaps
        survived = f"{100 * swaps.unseen_right / swaps.unseen:.1f}" if swaps.unseen else "-"
        rows.append((key, f"{tally.names:,}", *(f"{100 * s:.1f}" for s in shares), survived))
    say("")
    is_swapped = any(tally.swaps.unseen for tally in groups.values())
    say_table(row if is_swapped else row[:-1] for row in rows)


def _show_instruments(result: "Explanation") -> None:
    if result.gauges:
        groups = list({group: None for means in result.gauges.values() for group in means})
        means = (
            (name, *(f"{each[group]:.3f}" if group in each else "-" for group in groups))
            for name, each in result.gauges.items()
        )
        say("")
        say_table([("mean", *groups), *means])
    if result.giveaways:
        contexts = (
            (g.context, g.label, f"{g.names:,}", percent(g.share), percent(g.precision))
            for g in result.giveaways
        )
        say("")
        headings = "give-away context", "type", "names", "% of type", "precision"
        say_table([headings, *contexts], text_columns=(0, 1))
    if shares := [
        (result.shares[key], text) for key, text in _SHARES.items() if result.shares.get(key)
    ]:
        say("", *(f"{percent(share)}% {text}." for share, text in shares))
