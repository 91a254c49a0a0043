"""What can be told about each word of a sentence before any name is judged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count

from nermend.core import Document, sentences_of
from nermend.core.text import Tokens
from nermend.extraction.lexicon import folded
from nermend.languages import HAN, WordClasses, entry_key
from nermend.languages.shapes import sentence_case, shape

MARGIN = 2
"""A parse has this many blank words on each side, so that every word has neighbours."""

_LONGEST_ENTRY = 4
_MOST_NEIGHBOURS = 6
_LONGEST_OUTLINE = 11


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What a sentence's document adds."""

    opening: Tokens
    """Its first words, which often name its topic."""
    before: Mapping[str, Tokens]
    """For each capitalised word, the words and word classes that precede it anywhere."""
    after: Mapping[str, Tokens]


@dataclass(frozen=True, slots=True)
class Parse:
    lower: Tokens
    shapes: Tokens
    """A star marks a capitalised word that is also an ordinary one."""
    opens: Sequence[Tokens]
    """The classes of the list entries that start at each word; + marks an entry of several."""
    closes: Sequence[Tokens]
    case: str
    outline: str
    """The shape of a short sentence, such as a row of a table."""
    classes: WordClasses
    document: Surroundings


def lower_case_words(documents: Iterable[Document]) -> frozenset[str]:
    """Words seen in lower case, so that a capital on one of them says little."""
    return frozenset(word for s in sentences_of(documents) for word in s.tokens if word.islower())


def parse(document: Document, classes: WordClasses, *common: Set[str]) -> Iterator[Parse]:
    """Parse each sentence. ``common`` holds sets of ``lower_case_words``."""
    surroundings = _surroundings(document, classes)
    shapes = {"": ""}
    for word in {word for sentence in document.sentences for word in sentence.tokens}:
        is_ordinary = word != word.lower() and any(word.lower() in words for words in common)
        shapes[word] = shape(word) + "*" * is_ordinary
    for sentence in document.sentences:
        tokens = sentence.tokens
        words = ("",) * MARGIN + tokens + ("",) * MARGIN
        yield Parse(
            folded(words),
            tuple(shapes[word] for word in words),
            *_entries(words, classes),
            sentence_case(tokens),
            " ".join(shapes[w][:1] for w in tokens) if len(tokens) <= _LONGEST_OUTLINE else "",
            classes,
            surroundings,
        )


def _entries(words: Tokens, classes: WordClasses) -> tuple[list[Tokens], list[Tokens]]:
    keys = list(map(_key, words))
    opens: list[Tokens] = [()] * len(words)
    closes = opens.copy()
    for start, key in enumerate(() if "".join(keys).isascii() else keys):
        if len(key) > 1 and HAN.match(key):  # a word of several characters has parts too
            opens[start] += classes.get(key[0], ())
            closes[start] += classes.get(key[-1], ()) + classes.get(key[-2:], ())
    phrases = keys
    for more in range(_LONGEST_ENTRY):
        if more:
            phrases = [a and b and a + b for a, b in zip(phrases, keys[more:], strict=False)]
        for start in compress(count(), map(classes.__contains__, phrases)):
            found = tuple(name + "+" * bool(more) for name in classes[phrases[start]])
            opens[start] += found
            closes[start + more] += found
    return opens, closes


@lru_cache(maxsize=2**16)
def _key(word: str) -> str:
    return entry_key((word,))


def _surroundings(document: Document, classes: WordClasses) -> Surroundings:
    before: dict[str, dict[str, None]] = defaultdict(dict)
    after: dict[str, dict[str, None]] = defaultdict(dict)
    for sentence in document.sentences:
        lower = ("", *folded(sentence.tokens), "")
        for at, word in enumerate(sentence.tokens, start=1):
            if word[:1].isupper():
                for seen, neighbour in ((before, lower[at - 1]), (after, lower[at + 1])):
                    names = (f"<{name}>" for name in classes.get(_key(neighbour), ()))
                    seen[lower[at]].update(dict.fromkeys((neighbour, *names)))
    first, second = (
        {word: tuple(neighbours)[:_MOST_NEIGHBOURS] for word, neighbours in seen.items()}
        for seen in (before, after)
    )
    opening = folded(document.sentences[0].tokens[:2]) if document.sentences else ()
    return Surroundings(opening, first, second)
