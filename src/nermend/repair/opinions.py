"""Second opinions as properties of a name, and as evidence for a change."""

from collections.abc import Iterator, Sequence

import numpy as np

from nermend.core.display import joined
from nermend.learning.features import Sheet
from nermend.repair.proposals import Proposal
from nermend.repair.rivals import Rivals
from nermend.repair.testimony import SAME, Testimony

# Stored repairers hold these by name.
MEMBER, LIST = "tagger ", "list "
BACKGROUND = "background"
ALONE, CONTEXT, NEIGHBOURS, CASE, ELSEWHERE = "alone", "context", "neighbours", "case", "elsewhere"

_ASKED = {
    CASE: "in normal case",
    ELSEWHERE: "after its clearest other mentions",
    NEIGHBOURS: "with the neighbouring sentences",
    ALONE: "on the name alone",
    CONTEXT: "with the name hidden",
}
_MOST_COUNTED = 20


def mark_opinions(sheet: Sheet, rivals: Rivals) -> None:
    found = [
        (row, each, name.span)
        for row, name in enumerate(rivals.names)
        for each in name.place.heard(name.span.start, name.span.end)
    ]
    if not found:
        return
    rows = np.array([row for row, _, _ in found])
    sources = [each.source for _, each, _ in found]
    stances, theirs = zip(*(each.on(span) for _, each, span in found), strict=True)
    fits = [(each.start, each.end) == (span.start, span.end) for _, each, span in found]
    sides, labels = (np.array(c, dtype=object)[rows] for c in (rivals.sides, rivals.labels))
    sheet.mark("said {0} {1}|said {0} {1} {2} {3}", sources, stances, fits, sides, rows=rows)
    typed = sources, stances, labels, theirs
    sheet.mark("said {} {} type {} {}", *typed, rows=rows, value=0.5)

    is_member = np.array([source.startswith(MEMBER) for source in sources])
    if is_member.any():
        agrees = is_member & (np.array(stances) == SAME)
        votes = np.bincount(rows[agrees], minlength=len(rivals))
        sheet.mark("said by {} {}", np.minimum(votes, _MOST_COUNTED), rivals.sides)
        shares = votes / len({s for s in set(sources) if s.startswith(MEMBER)})
        sheet.mark("said by|said by type {}", rivals.labels, value=3 * shares)

    listed = [
        (row, each.source, *listing.names.get((s.start, s.end, s.label), listing.absent))
        for row, each, s in found
        if (listing := each.listing)
    ]
    if listed:
        at, asked, _, leads, _, _, chances = map(np.array, zip(*listed, strict=True))
        amounts = {"lead": np.clip(leads, -8, 8) / 4, "chance": 2 * chances}
        sheet.measure(amounts, asked, names={"said {0} {name}": 1.0}, rows=at)


def other_votes(name: Proposal) -> list[bool]:
    """Whether each pooled tagger after the first has the name."""
    heard = name.place.heard(name.span.start, name.span.end)
    return [each.on(name.span)[0] == SAME for each in heard if each.source.startswith(MEMBER)]


def supporting(removed: Sequence[Proposal], added: Sequence[Proposal]) -> Iterator[str]:
    """The sources that read this stretch as the change does."""
    spans = [name.span for name in (*removed, *added)]
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    place, wanted = (*removed, *added)[0].place, tuple(name.span for name in added)
    heard: list[Testimony] = list(place.heard(start, end))
    agreeing = list(dict.fromkeys(e.source for e in heard if e.over(start, end) == wanted))
    if numbers := [s.removeprefix(MEMBER) for s in agreeing if s.startswith(MEMBER)]:
        total = 1 + sum(each.source.startswith(MEMBER) for each in heard)
        which = f"prediction{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
        yield f"{len(numbers)} of the {total} taggers read it so ({which})"
    if asked := [how for source, how in _ASKED.items() if source in agreeing]:
        yield f"the tagger reads it so when asked again {', and '.join(asked)}"
    for name in added:
        for each in heard:
            stance, label = each.on(name.span)
            if each.source == BACKGROUND and stance == SAME:
                yield f"“{joined(name.words)}” is tagged {label} in the background text"
            elif each.source.startswith(LIST) and stance in (SAME, "retyped"):
                yield f"“{joined(name.words)}” is in your list of {label}"
