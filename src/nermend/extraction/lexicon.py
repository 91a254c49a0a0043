"""What labelled text says about strings and the words around them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from nermend.core import Sentence
from nermend.core.strings import StringFinder
from nermend.core.text import Tokens

NO_NAME = ""
"""The label of an occurrence that is outside every name."""

Table = dict[str, dict[str, int]]
"""For each key, how often it had each label."""

_Tally = Counter[tuple[str, str]]
_JOINER = "\x1f"


def folded(tokens: Sequence[str]) -> Tokens:
    return tuple(map(str.casefold, tokens))


def key_of(tokens: Sequence[str]) -> str:
    return _JOINER.join(tokens)


@dataclass(frozen=True)
class Lexicon:
    exact: Table
    """Strings that are names somewhere, in any case, as they are written."""
    caseless: Table
    """The same strings, case-folded."""
    places: dict[str, Table]
    """Case-folded words by where they stand: first or last in a name, or before or after it."""
    words: Table
    """Words as they are written, wherever they stand."""

    @cached_property
    def finder(self) -> StringFinder:
        """Finds the known names in case-folded tokens."""
        return StringFinder(tuple(key.split(_JOINER)) for key in self.caseless)

    def written(self, tokens: Sequence[str]) -> Mapping[str, int]:
        return self.exact.get(key_of(tokens), {})

    def in_any_case(self, tokens: Sequence[str]) -> Mapping[str, int]:
        return self.caseless.get(key_of(tokens).casefold(), {})


def words_at(tokens: Sequence[str], start: int, end: int) -> dict[str, str]:
    """The word in each of a name's places."""
    places = {"first": tokens[start], "last": tokens[end - 1]}
    if start:
        places["before"] = tokens[start - 1]
    if end < len(tokens):
        places["after"] = tokens[end]
    return places


def build_lexicon(sentences: Sequence[Sentence]) -> Lexicon:
    exact, caseless, words = _Tally(), _Tally(), _Tally()
    places = {place: _Tally() for place in ("first", "last", "before", "after")}
    finder = StringFinder(folded(s.words(span)) for s in sentences for span in s.spans)
    for sentence in sentences:
        lower, cover = folded(sentence.tokens), sentence.cover()
        labels = [span.label if span else NO_NAME for span in cover]
        words.update(zip(sentence.tokens, labels, strict=True))
        uses = [(span.start, span.end, span.label) for span in sentence.spans]
        for start, end, label in uses:
            for place, word in words_at(lower, start, end).items():
                places[place][word, label] += 1
        uses += [(a, b, NO_NAME) for a, b in finder.find(lower) if not any(cover[a:b])]
        for start, end, label in uses:
            exact[key_of(sentence.tokens[start:end]), label] += 1
            caseless[key_of(lower[start:end]), label] += 1
    tables = {place: _table(tally) for place, tally in places.items()}
    return Lexicon(_table(exact), _table(caseless), tables, _table(words))


def _table(tally: _Tally) -> Table:
    table: Table = {}
    for (key, label), count in tally.items():
        table.setdefault(key, {})[label] = count
    return table
