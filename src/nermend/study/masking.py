"""What people see of an item, and whether one item gives another away."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from unicodedata import normalize

import regex

from nermend.core.accents import compose
from nermend.core.display import gap, is_unspaced, joined, stretch
from nermend.core.text import Tokens
from nermend.study.records import Shown
from nermend.study.sampling import Target

BLANK, AGAIN = 0, 1
"""The place that is asked about, and any other place where its word stood."""
Parts = tuple[str | int, ...]

REACH = 100
"""The tokens shown on each side."""
_TELLING = 4  # a word this long is given away inside another, as Iran is by Iranian
_LETTER = r"[\p{Cased}\d]"


@dataclass(frozen=True, slots=True)
class Question:
    target: Target
    parts: Parts
    """All that goes on the page."""
    visible: str
    """Its text, folded."""
    secret: regex.Pattern
    """What shows the target's word in folded text."""

    @classmethod
    def of(cls, target: Target, shown: Shown) -> "Question":
        secret = _secret(target.words)
        sentence, whole = target.sentence, range(target.start, target.end)
        runs = list(_masked(target, secret)) if shown is Shown.CONTEXT else [whole]
        parts = tuple(
            compose(stretch(sentence, run.start, run.stop)) if isinstance(run, range) else run
            for run in runs
        )
        words = (sentence.tokens[run.start : run.stop] for run in runs if isinstance(run, range))
        visible = "\n".join(map(folded, words))
        return cls(target, parts, visible, secret)

    def gives_away(self, other: "Question") -> bool:
        return self.parts == other.parts or other.secret.search(self.visible) is not None


def folded(tokens: Iterable[str]) -> str:
    """Without case, and with one form of each character."""
    return joined(normalize("NFKC", token).casefold() for token in tokens)


def _secret(words: Tokens) -> regex.Pattern:
    """The whole, and the parts that would stand for it: Finch for Ada Finch, 北京 for 北京市."""
    whole = folded(words).strip()
    parts = {folded([w]).strip() for w in words if len(w) > 1 and not w.islower()}
    if is_unspaced(whole) and len(whole) > 2:
        parts |= {whole[:-1], whole[1:]}
    texts = sorted({whole, *filter(None, parts)}, key=lambda text: (-len(text), text))
    return regex.compile("|".join(map(_expression, texts)))


def _expression(text: str) -> str:
    if len(text) >= _TELLING:
        return str(regex.escape(text))
    before = f"(?<!{_LETTER})" * bool(regex.match(_LETTER, text[:1]))
    after = f"(?!{_LETTER})" * bool(regex.match(_LETTER, text[-1:]))
    return f"{before}{regex.escape(text)}{after}"


def _masked(target: Target, secret: regex.Pattern) -> Iterator[range | str | int]:
    tokens = target.sentence.tokens
    first, last = max(0, target.start - REACH), target.end + REACH
    yield from ["…"] * (first > 0)
    yield from _without(tokens[first : target.start], first, secret)
    yield BLANK
    yield from _without(tokens[target.end : last], target.end, secret)
    yield from ["…"] * (last < len(tokens))


def _without(tokens: Tokens, first: int, secret: regex.Pattern) -> Iterator[range | int]:
    """Runs of tokens, counted from ``first``, and a blank for each that has part of the secret."""
    text, ends = "", []
    for token in tokens:
        word = folded([token])
        text += gap(text, word) + word
        ends.append(len(text))
    hidden = {
        at
        for match in secret.finditer(text, overlapped=True)
        for at in range(bisect_right(ends, match.start()), bisect_right(ends, match.end() - 1) + 1)
    }
    for is_hidden, places in groupby(range(len(tokens)), hidden.__contains__):
        run = list(places)
        yield AGAIN if is_hidden else range(first + run[0], first + run[-1] + 1)
