"""Whether new output still looks like the output that a repairer was fitted on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log, sqrt

from nermend.core import Document
from nermend.languages import HAN
from nermend.repair.changes import Change
from nermend.repair.knowledge import Knowledge
from nermend.repair.pooling import others_of

_STANDARD_ERRORS = 4
_TYPE, _SHARED, _LISTED = "type ", "shared ", "listed "

# What each share means, and by what factor its odds must move to matter. Ordinary changes of
# topic move the mix of types and the share of familiar names a long way.
_MEASURES = {
    "han": ("of tokens are Chinese", 10.0),
    "capitals": ("of tokens are capitalised", 3.0),
    "names": ("of tokens start a name", 2.0),
    "short": ("of names are one token long", 2.5),
    "known": ("of names are known from the labelled text", 2.5),
    "changed": ("of names are doubted by repair", 3.0),
}
_FAMILIES = {
    _TYPE: ("of names are {}", 3.0),
    _SHARED: ("of names are also given by {} (are the predictions in order?)", 2.0),
    _LISTED: ("of sentences have candidates from {}", 10.0),
}


@dataclass(frozen=True, slots=True)
class Share:
    part: int
    whole: int
    clumping: float
    """How many times more it varies between documents than independent draws would."""

    @property
    def log_odds(self) -> float:
        return log((self.part + 0.5) / (self.whole - self.part + 0.5))


Profile = Mapping[str, Share]


def profile_of(
    documents: Sequence[Document],
    types: Iterable[str],
    knowledge: Sequence[Knowledge] = (),
    changes: Iterable[Change] = (),
) -> dict[str, Share]:
    """Describe a tagger's output. ``knowledge``, where there is any, has an item per document."""
    types = list(types)
    doubted = Counter[int]()
    for change in changes:
        doubted[change.index] += len(change.removed)
    rows: dict[str, list[tuple[int, int]]] = defaultdict(list)
    first = 0
    for number, document in enumerate(documents):
        tokens = [token for sentence in document.sentences for token in sentence.tokens]
        names = [(s.words(span), span.label) for s in document.sentences for span in s.spans]
        rows["han"].append((sum(HAN.match(token) is not None for token in tokens), len(tokens)))
        rows["capitals"].append((sum(token[:1].isupper() for token in tokens), len(tokens)))
        rows["names"].append((len(names), len(tokens)))
        rows["short"].append((sum(len(words) == 1 for words, _ in names), len(names)))
        labels = Counter(label for _, label in names)
        for label in types:
            rows[_TYPE + label].append((labels[label], len(names)))
        shared, listed = Counter[str](), Counter[str]()
        for sentence in document.sentences:
            for source, _, _, candidates in others_of(sentence):
                shared[source] += len({*sentence.spans} & {*candidates[0].spans})
                listed[source] += len(candidates) > 1
        for source in shared:
            rows[_SHARED + source].append((shared[source], len(names)))
            rows[_LISTED + source].append((listed[source], len(document.sentences)))
        last = first + len(document.sentences)
        if knowledge:
            known = sum(bool(knowledge[number].lexicon.in_any_case(words)) for words, _ in names)
            rows["known"].append((known, len(names)))
            rows["changed"].append((sum(doubted[i] for i in range(first, last)), len(names)))
        first = last
    return {key: _share(counts) for key, counts in rows.items()}


def pooled(first: Profile, second: Profile) -> dict[str, Share]:
    """The shares of two parts of a new output, whose clumping nothing uses."""
    shares = dict(first)
    for key, share in second.items():
        old = shares.get(key, Share(0, 0, 1.0))
        shares[key] = Share(old.part + share.part, old.whole + share.whole, 1.0)
    return shares


def differences(fitted: Profile, new: Profile) -> Iterator[str]:
    """Describe each share that moved too far to be chance, and far enough to matter."""
    for key, old in fitted.items():
        now = new.get(key)
        if now is None or not now.whole or not old.whole:
            continue
        family, space, member = key.partition(" ")
        meaning, factor = _MEASURES.get(key) or _FAMILIES[family + space]
        was, is_now = old.part / old.whole, now.part / now.whole
        both = (old.part + now.part) / (old.whole + now.whole)
        error = sqrt(old.clumping * both * (1 - both) * (1 / old.whole + 1 / now.whole))
        if abs(is_now - was) > _STANDARD_ERRORS * error and (
            abs(now.log_odds - old.log_odds) > log(factor)
        ):
            yield f"{is_now:.1%} {meaning.format(member)}, against {was:.1%}"


def _share(counts: Sequence[tuple[int, int]]) -> Share:
    part, whole = (sum(column) for column in zip(*counts, strict=True))
    if part in (0, whole):
        return Share(part, whole, 1.0)
    share = part / whole
    spread = sum((some - share * every) ** 2 for some, every in counts)
    return Share(part, whole, max(1.0, spread / (whole * share * (1 - share))))
