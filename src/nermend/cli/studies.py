"""A study's findings as tables and sentences for the terminal."""

from nermend.cli.terminal import say, say_table
from nermend.core.display import counted
from nermend.study import JudgedItem, StudyResult, VoteOutcome
from nermend.study.judging import PEOPLE_PER_ITEM, Proportion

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
    (1, VoteOutcome.CORRECT): "Error class 1: the tagger was wrong, and people were right",
    (2, VoteOutcome.WRONG): "Error class 2: the tagger was wrong, and so were people",
    (2, VoteOutcome.NO_MAJORITY): "Error class 2: the tagger was wrong, and people had no majority",
    (None, VoteOutcome.WRONG): "The tagger was right, and people were wrong",
    (None, VoteOutcome.NO_MAJORITY): "The tagger was right, and people had no majority",
}


def show_study_result(findings: StudyResult, examples: int) -> None:
    _show_people(findings)
    if not findings.items:
        return
    say("")
    rows = [["", "items", "people right", "people wrong", "no majority"]]
    for title, is_right in (("tagger right", True), ("tagger wrong", False)):
        counts = findings.outcomes(tagger_right=is_right).values()
        total = sum(counts)
        rows.append([title, f"{total:,}", *(f"{n:,}{_format_share(n, total)}" for n in counts)])
    say_table(rows)
    say("Where the tagger is wrong, error class 1 is people right, and class 2 is the rest.")
    if found := findings.agreement:
        alpha = "" if found.alpha is None else f" Krippendorff's alpha is {found.alpha:.2f}."
        say(
            "",
            f"Two people ticked the same labels {found.same:.0%} of the time, "
            f"and shared a label {found.overlapping:.0%}.{alpha}",
            "",
        )
    columns = (map(_format_proportion, findings.versus(name)) for name in findings.taggers)
    say_table([("", *findings.taggers), *zip(_VERSUS, *columns, strict=True)])
    for group, title in _GROUPS.items():
        members = [each for each in findings.items if (each.error_class, each.outcome) == group]
        if members and examples:
            say("", title)
            for each in members[:examples]:
                _show_item(each)


def _show_people(findings: StudyResult) -> None:
    key, kept = findings.key, len(findings.people)
    everyone = kept + len({each.person for each in findings.dropped})
    say(
        f"{key.shown.title()} only: {kept} of {everyone} who answered passed the checks, "
        f"and covered {len(findings.items):,} of {counted(len(key.items), 'item')}."
    )
    for person, page, check in findings.dropped:
        say(f"  Dropped {person}, who {_CHECKS[check]} on page {page}.")
    if findings.short_pages:
        pages = ", ".join(f"{page} (has {n})" for page, n in findings.short_pages.items())
        say(f"  Pages that still need {PEOPLE_PER_ITEM} people: {pages}.")


def _show_item(each: JudgedItem) -> None:
    item, votes = each.item, ", ".join(f"{n} {label}" for label, n in each.votes.most_common())
    say(
        f"  line {item.line}: {item.context}",
        f"    gold {item.gold}, tagger {item.tagger or 'other boundaries'}, votes {votes}",
        *(f"    {person}: {reason}" for person, reason in each.reasons.items()),
    )


def _format_proportion(part: Proportion) -> str:
    return f"{part.number:,} of {part.of:,}{_format_share(*part)}"


def _format_share(number: int, total: int) -> str:
    return f" ({number / total:.1%})" if total else ""
