"""Placing entities that are only listed, without the words around them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from unicodedata import normalize

from nermend.core.text import Unplaced
from nermend.formats.answers.results import Mention, PlacedEntity
from nermend.formats.answers.words import Words, fold_words
from nermend.formats.prose import Offsets

_EDGES = " \t\r\n.,;:!?\"'`*“”‘’。，"


def place_listed(mentions: Sequence[Mention], words: Words) -> Iterator[PlacedEntity | Unplaced]:
    """One result for each mention, and one more for each further occurrence of its string."""
    taken = bytearray(len(words.text))
    groups: dict[str, list[Mention]] = {}
    for mention in mentions:
        if place := _stated_place(mention, words):
            taken[place[0] : place[1]] = b"\1" * (place[1] - place[0])
            yield PlacedEntity(*place, mention.label, mention.score)
        elif mention.text:
            groups.setdefault(_spelling(mention.text), []).append(mention)
        else:
            yield Unplaced("characters {} to {}".format(*mention.offsets or "??"), mention.label)
    found = {key: _occurrences(group[0].text, words) for key, group in groups.items()}
    for key in sorted(groups, key=lambda key: (not found[key], -len(key))):
        group, places = groups[key], found[key] or words.find_near(groups[key][0].text)
        free = [(a, b) for a, b in places if taken.find(1, a, b) < 0]
        if found[key] and len(free) < len(group):
            inside = sorted(set(places) - set(free))
            free = sorted(free + inside[: len(group) - len(free)]) if free else inside
        if not free:
            yield from (Unplaced(each.text, each.label) for each in group)
        elif all(each.offsets for each in group):
            free = [nearest(free, (each.offsets or (0,))[0]) for each in group]
        for at in range(max(len(free), len(group)) if free else 0):
            (start, end), mention = free[min(at, len(free) - 1)], group[min(at, len(group) - 1)]
            yield PlacedEntity(start, end, mention.label, mention.score)
        for start, end in free:
            taken[start:end] = b"\1" * (end - start)


def nearest(places: Sequence[Offsets], start: int) -> Offsets:
    at = bisect_left(places, (start,))
    return min(places[max(at - 1, 0) : at + 1], key=lambda place: abs(place[0] - start))


def _stated_place(mention: Mention, words: Words) -> Offsets | None:
    """The model's own offsets, if they fit its quote or it gives none."""
    if not mention.offsets or not 0 <= mention.offsets[0] < mention.offsets[1] <= len(words.text):
        return None
    first = bisect_left(words.offsets, mention.offsets[0] + 1, key=lambda word: word[1])
    last = bisect_left(words.offsets, (mention.offsets[1],))
    own = words.key[words.edges[first] : words.edges[last]]
    if not own or (mention.text and own != fold_words(mention.text)):
        return None
    return words.offsets[first][0], words.offsets[last - 1][1]


def _occurrences(quote: str, words: Words) -> list[Offsets]:
    """Those in its own case, if any; and of those, the ones outside compounds, if any."""
    places = words.find(quote) or words.find(quote := quote.strip(_EDGES))
    spelling = _spelling(quote)
    places = [(a, b) for a, b in places if _spelling(words.text[a:b]) == spelling] or places
    return [place for place in places if not words.is_in_compound(place)] or places


def _spelling(text: str) -> str:
    return normalize("NFC", "".join(text.split()))
