"""Domain shift: whether new output still looks like the output that a repairer was fitted on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from nermend.core.arrays import Floats, Ints, Mask
from nermend.extraction.token_table import CAPITAL, IS_HAN
from nermend.repair.context import CandidateTable
from nermend.repair.evidence.auxiliary import member_opinions
from nermend.scoring import Counts

_FOREIGN, _AT_HOME = 0.3, 0.55
"""The share of entities that are known, over the same share when the repairer was fitted."""
_UNDECIDED, _UNDECIDED_WEIGHT = 0.4, 1.0
"""Before any entity is read the ratio is this, with the weight of so many known entities."""
_REPAIRED = 0.15, 0.35
"""From such a share of errors repaired, the labelled text is the better guide, and then wholly."""
_STANDARD_ERRORS = 4
_TYPE, _SHARED, _LISTED = "type ", "shared ", "listed "

# What each share means, and by what factor its odds must move to matter. Ordinary changes of
# topic move the mix of types and the share of familiar entities a long way.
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


def unfamiliarity(table: CandidateTable, usual: float) -> Floats:
    """For each candidate, from 0 to 1, by how few of its window's entities are known.

    What a repairer has learnt about words misleads it in another domain, where it would drop good
    entities for looking strange. A short request has to show that it is at home.
    """
    windows = table.context.text.window_of[table.sentences]
    known, expected = (
        np.bincount(windows, each) for each in (table.own & table.known, table.own * usual)
    )
    ratios = (known + _UNDECIDED * _UNDECIDED_WEIGHT) / (expected + _UNDECIDED_WEIGHT)
    return np.asarray(np.interp(ratios, (_FOREIGN, _AT_HOME), (1.0, 0.0))[windows])


def backoff_for(repaired: float, known: float) -> float:
    """How far to back off at all, given the share of a tagger's errors that structure repairs.

    Against a tagger that it repairs so much, the labelled text is the better guide anywhere. And
    where few entities were ``known`` in fitting, it has already learnt to live with strange ones.
    """
    return float(
        np.interp(repaired, _REPAIRED, (1.0, 0.0)) * np.interp(known, (0.15, 0.4), (0.0, 1.0))
    )


def caution_for(tagger: Counts, repaired: float) -> float:
    """How far to back off in any text. A few labels show a good tagger's habits only on a few
    subjects, and it has more to lose than to gain, unless many errors are plainly repaired."""
    errors = tagger.gold + tagger.predicted - 2 * tagger.correct
    proof = np.interp(repaired, _REPAIRED, (0.0, 1.0)) * np.interp(
        repaired * errors, (15, 50), (0.0, 1.0)
    )
    few = np.interp(tagger.gold, (300, 1500), (1.0, 0.0))
    return float((1 - proof) * few * np.interp(tagger.f1, (0.55, 0.8), (0.0, 0.5)))


def count_shares(table: CandidateTable, chosen: Mask, types: Iterable[str]) -> dict[str, Ints]:
    """For each measure, its part and its whole in each document."""
    output, text = table.context.output, table.context.text
    documents, (starts, ends, labels) = text.document_of[text.sentence_of], output.entities

    def count(positions: Ints | Mask) -> Ints:
        return np.bincount(documents[positions], minlength=len(text.documents))

    tokens, names = count(text.is_word), count(starts)
    pairs = {
        "han": (count(text.has(IS_HAN)), tokens),
        "capitals": (count(text.has(CAPITAL)), tokens),
        "names": (names, tokens),
        "short": (count(starts[ends - starts == 1]), names),
        "known": (count(table.starts[table.own & table.known]), names),
        "changed": (count(table.starts[table.own & ~chosen]), names),
    }
    mapped = np.array(list(map(output.mapped, output.types)), dtype=object)[labels]
    pairs |= {_TYPE + label: (count(starts[mapped == label]), names) for label in types}
    shared: dict[str, Ints] = defaultdict(lambda: np.zeros((3, len(text.documents)), np.intp))
    for document, sentence in zip(text.document_of.tolist(), text.sentences, strict=True):
        for source, _, _, candidates in member_opinions(sentence) if sentence.auxiliary else ():
            agreed = len({*sentence.spans} & {*candidates[0].spans})
            shared[source][:, document] += agreed, len(candidates) > 1, 1
    for source, (agreements, lists, sentences) in shared.items():
        pairs |= {_SHARED + source: (agreements, names), _LISTED + source: (lists, sentences)}
    return dict(zip(pairs, np.array(list(pairs.values())), strict=True))


def profile_of(parts: Sequence[Mapping[str, Ints]]) -> dict[str, Share]:
    """From ``count_shares`` of each part of an output."""
    rows = defaultdict[str, list[list[int]]](list)
    for part in parts:
        for key, counts in part.items():
            rows[key] += counts.T.tolist()
    return {key: _measure_share(counts) for key, counts in rows.items()}


def merge_profiles(first: Profile, second: Profile) -> dict[str, Share]:
    """The shares of two parts of a new output, whose clumping nothing uses."""
    shares = dict(first)
    for key, share in second.items():
        old = shares.get(key, Share(0, 0, 1.0))
        shares[key] = Share(old.part + share.part, old.whole + share.whole, 1.0)
    return shares


def describe_drift(fitted: Profile, new: Profile) -> Iterator[str]:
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


def _measure_share(counts: Sequence[Sequence[int]]) -> Share:
    part, whole = (sum(column) for column in zip(*counts, strict=True))
    if part in (0, whole):
        return Share(part, whole, 1.0)
    share = part / whole
    spread = sum((some - share * every) ** 2 for some, every in counts)
    return Share(part, whole, max(1.0, spread / (whole * share * (1 - share))))
