"""``nermend study make`` and ``nermend study score``: the masked-word study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say, say_json, say_table
from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.inputs.reading import PairedReading

if TYPE_CHECKING:
    from nermend.study import JudgedItem, StudyResult

_CHECKS = {
    "repeated": "answered the repeated item in two ways",
    "instruction": "missed the item from the instructions",
    "every_box": "ticked every type for most items",
}
_VERSUS = (
    "it is right",
    "  in error class 1",
    "  in error class 2",
    "people are right where it is",
    "people are right where it is not",
    "it gives the majority's label",
)
_GROUPS = {
    (1, "correct"): "Error class 1: the tagger was wrong, and people were right",
    (2, "wrong"): "Error class 2: the tagger was wrong, and so were people",
    (2, "no_majority"): "Error class 2: the tagger was wrong, and people had no majority",
    (None, "wrong"): "The tagger was right, and people were wrong",
    (None, "no_majority"): "The tagger was right, and people had no majority",
}


@with_reading()
def make_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    *,
    output: Annotated[str, options.output("DIR", "A new folder for the pages and the key.")],
    only: Annotated[
        Literal["context", "word"], Option(help="What people see: the sentence, or the word.")
    ] = "context",
    right: Annotated[int, Option(metavar="N", help="Items that the tagger had right.")] = 20,
    wrong: Annotated[int, Option(metavar="N", help="Items that it had wrong.")] = 200,
    batch: Annotated[int, Option(metavar="N", help="Items on a page, beside two checks.")] = 10,
    level: Annotated[
        Literal["name", "token"] | None,
        Option(help="Ask about tokens or whole names. Default: names in Chinese."),
    ] = None,
    describe: Annotated[
        list[str] | None,
        Option(metavar="TYPE=TEXT", help="What the instructions say of a type. May be repeated."),
    ] = None,
    language: options.Lang = None,
    reading: PairedReading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write pages that ask people for a word's type, from its context or from the word alone."""
    from nermend.study import Plan, make_study
    from nermend.study.making import PAGES
    from nermend.study.records import KEY_FILE

    plan = Plan(
        shown=only,
        right=right,
        wrong=wrong,
        batch=batch,
        level=level,
        language=language,
        meanings=dict(map(_parse_meaning, describe or ())),
        seed=seed,
    )
    study = make_study(gold, predicted, output=output, plan=plan, **reading)
    note(study.notes)
    if as_json:
        say_json(study.to_dict())
        return
    items, pages = counted(len(study.key.items), "item"), counted(len(study.pages), "page")
    say(
        f"Wrote {items}, {study.right:,} of which the tagger had right, on {pages}.",
        f"Give each page in {Path(output, PAGES)} to three people.",
        f"Keep {Path(output, KEY_FILE)} from them: it holds the answers, and study score needs it.",
    )


@with_reading()
def score_command(
    study: Annotated[str, Argument(metavar="DIR", help="The folder from study make, or its key.")],
    answers: Annotated[
        list[str], Argument(metavar="ANSWERS", help="Downloaded files, or folders of them.")
    ],
    *,
    predictions: Annotated[
        list[str] | None,
        Option("--pred", metavar="FILE", help="Another tagger's output. May be repeated."),
    ] = None,
    gold: Annotated[
        str | None, Option(metavar="FILE", help="With --pred: the text of the study.")
    ] = None,
    output: Annotated[
        str | None, options.output("FILE", "Every item (.tsv, .csv, .json, .jsonl).")
    ] = None,
    examples: Annotated[int, Option(min=0, metavar="N", help="For each kind of outcome.")] = 3,
    reading: PairedReading,
    as_json: options.Json = False,
) -> None:
    """Drop those who fail the checks, take majorities, and set people beside taggers."""
    from nermend.study import score_study

    result = score_study(
        study, answers, gold=gold, predictions=predictions or (), output=output, **reading
    )
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
        return
    _show_result(result, examples)
    if output:
        say("", f"Wrote {output}")


def _parse_meaning(rule: str) -> tuple[str, str]:
    label, equals, text = rule.partition("=")
    if not equals:
        cause = f"--describe {quoted(rule)} has no ="
        raise InputError(cause, 'Write it as in --describe "DRUG=a medicine"')
    return label.strip(), text.strip()


def _show_result(result: "StudyResult", examples: int) -> None:
    _show_people(result)
    if not result.items:
        return
    say("")
    rows = [["", "items", "people right", "people wrong", "no majority"]]
    for title, is_right in (("tagger right", True), ("tagger wrong", False)):
        counts = result.outcomes(tagger_right=is_right).values()
        total = sum(counts)
        rows.append([title, f"{total:,}", *(f"{n:,}{_format_share(n, total)}" for n in counts)])
    say_table(rows)
    say("Where the tagger is wrong, error class 1 is people right, and class 2 is the rest.")
    if found := result.agreement:
        alpha = "" if found.alpha is None else f" Krippendorff's alpha is {found.alpha:.2f}."
        say(
            "",
            f"Two people ticked the same labels {found.same:.0%} of the time, "
            f"and shared a label {found.overlapping:.0%}.{alpha}",
            "",
        )
    columns = (
        [f"{number:,} of {total:,}{_format_share(number, total)}" for number, total in shares]
        for shares in map(result.versus, result.taggers)
    )
    say_table([("", *result.taggers), *zip(_VERSUS, *columns, strict=True)])
    for group, title in _GROUPS.items():
        members = [each for each in result.items if (each.error_class, each.outcome) == group]
        if members and examples:
            say("", title)
            for each in members[:examples]:
                _show_item(each)


def _show_people(result: "StudyResult") -> None:
    from nermend.study.judging import PEOPLE_PER_ITEM

    key, kept = result.key, len(result.people)
    everyone = kept + len({each.person for each in result.dropped})
    say(
        f"{key.shown.title()} only: {kept} of {everyone} who answered passed the checks, "
        f"and covered {len(result.items):,} of {counted(len(key.items), 'item')}."
    )
    for person, page, check in result.dropped:
        say(f"  Dropped {person}, who {_CHECKS[check]} on page {page}.")
    if result.short_pages:
        pages = ", ".join(f"{page} (has {n})" for page, n in result.short_pages.items())
        say(f"  Pages that still need {PEOPLE_PER_ITEM} people: {pages}.")


def _show_item(each: "JudgedItem") -> None:
    item, votes = each.item, ", ".join(f"{n} {label}" for label, n in each.votes.most_common())
    say(
        f"  line {item.line}: {item.context}",
        f"    gold {item.gold}, tagger {item.tagger or 'other boundaries'}, votes {votes}",
        *(f"    {person}: {reason}" for person, reason in each.reasons.items()),
    )


def _format_share(number: int, total: int) -> str:
    return f" ({number / total:.1%})" if total else ""
