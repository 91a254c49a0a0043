"""What a second source says of each name in a sentence."""

from collections.abc import Iterable

from nermend.core import Span
from nermend.core.overlaps import overlapping
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.core.text import Opinion
from nermend.extraction.extents import Extent
from nermend.repair.listing import Listing, near_names

SAME = "same"


class Testimony:
    def __init__(self, opinion: Opinion) -> None:
        self.source, self.start, self.end, candidates = opinion
        self.spans = candidates[0].spans
        self.listing = Listing(candidates) if len(candidates) > 1 else None
        self._cover: list[Span | None] = [None] * (self.end - self.start)
        for span in self.spans:
            for at in range(max(span.start, self.start), min(span.end, self.end)):
                self._cover[at - self.start] = span

    def over(self, start: int, end: int) -> tuple[Span, ...]:
        return overlapping(self._cover, max(0, start - self.start), end - self.start)

    def on(self, name: Span) -> tuple[str, str]:
        """How its names there stand to this one, and the first one's type."""
        theirs = self.over(name.start, name.end)
        if not theirs:
            return "none", ""
        first = theirs[0]
        if (first.start, first.end) == (name.start, name.end):
            return SAME if first.label == name.label else "retyped", first.label
        return "resized" if first.label == name.label else "other", first.label


def add_names(near: dict[Extent, dict[str, float]], heard: Iterable[Testimony]) -> None:
    """Add their names to those that are worth weighing, none with a lead above zero."""
    for each in heard:
        named = near_names(each.listing) if each.listing else {}
        named |= {(span.start, span.end): {span.label: 0.0} for span in each.spans}
        for (start, end), leads in named.items():
            for label, lead in leads.items() if end - start <= MAX_NAME_TOKENS else ():
                known = near.setdefault((start, end), {})
                known[label] = max(known.get(label, lead), min(0.0, lead))
