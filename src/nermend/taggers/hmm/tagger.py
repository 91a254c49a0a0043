"""Training an HMM, tagging with it, choosing the length of its N-best lists, and storing it."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, islice
from math import ceil
from typing import Any

import msgspec
import numpy as np

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.documents import HIDDEN, Tokens, batch_by_length, regroup
from nermend.core.outputs import StrPath
from nermend.core.progress import Advance
from nermend.languages import Language
from nermend.learning.storage import Arrays, Files, Store
from nermend.scoring.oracle import best_rank
from nermend.taggers.base import ListSize, Prediction, SentenceError
from nermend.taggers.hmm.model import (
    Cut,
    Distributions,
    Numbering,
    States,
    UnitReader,
    build_restrictions,
)
from nermend.taggers.system import Kind, Summary, System, TrainingData
from nermend.taggers.tagset import decode_candidates

LONGEST_LIST = 30
_EDGES = (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)
_COVERED = 0.99
_FEWEST_SENTENCES = 30

HMM_STORE = Store("hmm", version=1, replaces=("tagger",))

# In transitions: units times the square of the states.
_BATCH = 2_000_000
_LONGEST_SENTENCE = 50_000_000
_SAMPLE, _FEW, _FEWEST_KNOWN = 200, 20, 0.1
"""So many sentences are looked at, and so many unknown tokens are no sign of anything."""

_MAX_WORDS = 2_000_000
"""With more, the keys of the counts could overflow."""
_FOLDS = 4
_TRIED = 1500
"""How many of each fold's sentences are tagged for the table."""
_TRIED_LENGTH = 200


@dataclass(frozen=True, slots=True)
class MarginBand:
    """The N for sentences whose margin is from ``low`` up to the next band's."""

    low: float
    n: int
    sentences: int
    """How many held-out sentences had such a margin."""


class StoredSettings(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    monocase: bool
    cut: Cut
    positions: int
    margins: tuple[MarginBand, ...]


class StoredWords(msgspec.Struct):
    words: list[str]
    shapes: list[str]
    listed: dict[str, str]


@dataclass(frozen=True)
class Hmm(System):
    summary: Summary
    reader: UnitReader
    model: Distributions
    margins: tuple[MarginBand, ...]
    hidden = HIDDEN

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        """With ``nbest="auto"``, each sentence's margin decides the length of its list."""
        if nbest != "auto":
            return super().tag(documents, nbest=nbest, progress=progress)
        tagged = sentences_of(super().tag(documents, nbest=LONGEST_LIST, progress=progress))
        return regroup((shorten_list(sentence, self.margins) for sentence in tagged), documents)

    def files(self) -> Files:
        reader, model = self.reader, self.model
        arrays = {"starts": model.starts}
        for level, (keys, counts) in model.counts.items():
            arrays |= {f"{level}.keys": keys, f"{level}.counts": counts}
        settings = reader.monocase, reader.cut, model.layout.positions, self.margins
        words = StoredWords(model.numbering.words, model.numbering.shapes, reader.listed)
        return HMM_STORE.files(StoredSettings(self.language, self.types, *settings), words, arrays)

    def details(self) -> dict[str, Any]:
        return {"margins": [asdict(band) for band in self.margins]}

    def notes(self, documents: Sequence[Document]) -> list[str]:
        if notes := super().notes(documents):
            return notes
        sample = islice((s.tokens for s in sentences_of(documents) if s.tokens), _SAMPLE)
        words = [word for tokens in sample for word in self.reader.units(tokens).words]
        known = sum(map(set(self.model.numbering.words).__contains__, words))
        if known >= _FEWEST_KNOWN * (len(words) - _FEW):
            return []
        return [
            f"This tagger has seen only {known / len(words):.0%} of these tokens, so its names "
            "mean little. Are they written, and cut, as in its training text?"
        ]

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        layout = self.model.layout
        width = layout.allowed.size
        units = [self.reader.units(tokens) for tokens in sentences]
        lengths = [len(each.words) for each in units]
        found: dict[int, Prediction] = {}
        for batch in batch_by_length(lengths, min(_BATCH // width, _BATCH // n)):
            if lengths[batch[0]] * width > _LONGEST_SENTENCE:
                cause = f"this HMM takes sentences of up to {_LONGEST_SENTENCE // width:,} tokens"
                raise SentenceError(cause, "Cut this one into shorter ones", batch[0])
            events = self.model.numbering.events(units[index] for index in batch)
            lattice = self.model.lattice(events, np.array([lengths[index] for index in batch]))
            owners = np.fromiter(chain(*(units[index].owners for index in batch)), dtype=np.intp)
            in_token = (np.diff(owners, prepend=-1) == 0) & ~lattice.is_first
            lattice.states[np.ix_(in_token, layout.opens)] = -np.inf  # a token has one label
            lists = decode_candidates(lattice, layout.tags, n, owners)
            found.update(zip(batch, map(Prediction.best_of, lists), strict=True))
            advance(len(found))
        return [found[index] for index in range(len(sentences))]


def train_hmm(
    documents: Sequence[Document],
    *,
    language: Language | str | None = None,
    monocase: bool = False,
    restricted: bool = True,
    margins: bool = True,
    progress: Progress = silent,
) -> Hmm:
    """Count a labelled text.

    ``monocase`` ignores capitals. ``restricted`` gives Chinese the usable-character restrictions.
    Without ``margins`` there is no cross-validation, and ``nbest="auto"`` means 30.
    """
    data = TrainingData.of(documents, None, language)
    sentences, language = data.sentences, data.language
    summary = Summary(Kind.HMM, language, data.types)
    restricted &= language is Language.CHINESE
    listed = build_restrictions() if restricted else {}
    reader = UnitReader(_choose_cut(sentences, language), monocase, listed)
    layout = States(data.types, positions=4 if restricted else 2)

    progress("Training", 0, _FOLDS + 1)
    units = [reader.units(sentence.tokens) for sentence in sentences]
    covers = (
        [cover[owner] for owner in each.owners]
        for cover, each in zip(map(Sentence.cover, sentences), units, strict=True)
    )
    path = np.fromiter(chain.from_iterable(chain(*map(layout.path, covers))), dtype=np.intp)
    entries, exits = path.reshape(-1, 2).T
    lengths = [len(each.words) for each in units]

    def train_on(members: Sequence[bool]) -> Distributions:
        text = [each for each, is_member in zip(units, members, strict=True) if is_member]
        numbering, rows = Numbering.of(text), np.repeat(members, lengths)
        if len(numbering.words) > _MAX_WORDS:
            raise InputError(f"the text has over {_MAX_WORDS:,} distinct words", "Use part of it")
        empty = Distributions(layout, numbering, {}, np.zeros(0, dtype=np.intp))
        return empty.fit(numbering.events(text), entries[rows], exits[rows])

    model = train_on([True] * len(sentences))
    folds = np.arange(len(sentences)) * _FOLDS // len(sentences)
    pairs: list[tuple[Sentence, Sentence]] = []
    for fold in range(_FOLDS if margins and len(sentences) >= _FOLDS else 0):
        progress("Training", fold + 1, _FOLDS + 1)
        held = [sentences[i] for i in np.flatnonzero(folds == fold) if lengths[i] <= _TRIED_LENGTH]
        tried = [Document(tuple(held[:: len(held) // _TRIED + 1]))]
        others = Hmm(summary, reader, train_on((folds != fold).tolist()), ())
        tagged = others.tag(tried, nbest=LONGEST_LIST)
        pairs += zip(sentences_of(tried), sentences_of(tagged), strict=True)
    progress("Training", _FOLDS + 1, _FOLDS + 1)
    return Hmm(summary, reader, model, fit_margins(pairs))


def _choose_cut(sentences: Sequence[Sentence], language: Language) -> Cut:
    """Chinese is read by character, and its digits and letters as the training text has them."""
    if language is not Language.CHINESE:
        return Cut.NOWHERE
    longer = sum(len(token) > 1 for sentence in sentences for token in sentence.tokens)
    is_by_character = 1000 * longer < sum(len(sentence.tokens) for sentence in sentences)
    return Cut.EVERYWHERE if is_by_character else Cut.BETWEEN_HAN


def fit_margins(pairs: Iterable[tuple[Sentence, Sentence]]) -> tuple[MarginBand, ...]:
    """From gold sentences and their cross-validated lists: for each band of margins, the N from 2
    to 30 that held the best of 30 candidates for 99% of its sentences."""
    ranks: list[list[int]] = [[] for _ in _EDGES]
    for gold, tagged in pairs:
        if tagged.margin is not None:
            ranks[bisect_right(_EDGES, tagged.margin) - 1].append(best_rank(gold, tagged) + 1)
    bands, n = [], LONGEST_LIST
    for low, found in zip(_EDGES, ranks, strict=True):
        if len(found) >= _FEWEST_SENTENCES:
            # Never under 2, so that the list still shows its margin.
            n = max(2, min(n, sorted(found)[ceil(_COVERED * len(found)) - 1]))
        bands.append(MarginBand(low, n, len(found)))
    return tuple(bands)


def shorten_list(sentence: Sentence, table: Sequence[MarginBand]) -> Sentence:
    band = table[bisect_right([band.low for band in table], sentence.margin or 0.0) - 1]
    return replace(sentence, candidates=sentence.candidates[: band.n])


def save_hmm(hmm: Hmm, folder: StrPath) -> None:
    """Store an HMM in a new or empty folder, or over another tagger."""
    HMM_STORE.save(folder, hmm.files())


def load_hmm(folder: StrPath) -> Hmm:
    with HMM_STORE.open(folder) as (plain, text, arrays):
        settings = msgspec.convert(plain, StoredSettings)
        return unpack_hmm(settings, msgspec.json.decode(text, type=StoredWords), arrays)


def unpack_hmm(settings: StoredSettings, words: StoredWords, arrays: Arrays) -> Hmm:
    levels = (name.removesuffix(".keys") for name in arrays if name.endswith(".keys"))
    counts = {level: (arrays[f"{level}.keys"], arrays[f"{level}.counts"]) for level in levels}
    layout = States(settings.types, settings.positions)
    model = Distributions(layout, Numbering(words.words, words.shapes), counts, arrays["starts"])
    fits = all(level.keys.shape == level.counts.shape for level in model.levels.values())
    if not fits or len(model.starts) != len(layout.tags) or not settings.margins:
        raise ValueError("its counts do not fit its types")
    reader = UnitReader(settings.cut, settings.monocase, words.listed)
    summary = Summary(Kind.HMM, settings.language, settings.types)
    return Hmm(summary, reader, model, settings.margins)
