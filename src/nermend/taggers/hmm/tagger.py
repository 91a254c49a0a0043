"""A trained HMM, and its use on new text."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from nermend.core import Document, Progress, sentences_of, silent
from nermend.core.outputs import StrPath
from nermend.core.text import Tokens, regrouped
from nermend.learning.store import Files
from nermend.taggers.base import HIDDEN, Advance, Answer, ListSize, SentenceError, by_length
from nermend.taggers.candidates import decode
from nermend.taggers.hmm.margins import LONGEST, Band, shortened
from nermend.taggers.hmm.model import Model
from nermend.taggers.hmm.storage import STORE, hmm_files, read_hmm
from nermend.taggers.hmm.units import Reader
from nermend.taggers.system import Summary, System

# In moves: units times the square of the states.
_BATCH = 2_000_000
_LONGEST_SENTENCE = 50_000_000
_SAMPLE, _FEW, _FEWEST_KNOWN = 200, 20, 0.1
"""So many sentences are looked at, and so many unknown tokens are no sign of anything."""


@dataclass(frozen=True)
class Hmm(System):
    summary: Summary
    reader: Reader
    model: Model
    margins: tuple[Band, ...]
    hidden = HIDDEN

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        """With ``nbest="auto"``, each sentence's margin decides the length of its list."""
        if nbest != "auto":
            return super().tag(documents, nbest=nbest, progress=progress)
        tagged = sentences_of(super().tag(documents, nbest=LONGEST, progress=progress))
        return regrouped((shortened(sentence, self.margins) for sentence in tagged), documents)

    def files(self) -> Files:
        return hmm_files(self.summary, self.reader, self.model, self.margins)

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

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        layout = self.model.layout
        width = layout.allowed.size
        units = [self.reader.units(tokens) for tokens in sentences]
        lengths = [len(each.words) for each in units]
        found: dict[int, Answer] = {}
        for batch in by_length(lengths, min(_BATCH // width, _BATCH // n)):
            if lengths[batch[0]] * width > _LONGEST_SENTENCE:
                cause = f"this HMM takes sentences of up to {_LONGEST_SENTENCE // width:,} tokens"
                raise SentenceError(cause, "Cut this one into shorter ones", batch[0])
            events = self.model.numbering.events(units[index] for index in batch)
            lattice = self.model.lattice(events, np.array([lengths[index] for index in batch]))
            owners = np.fromiter(chain(*(units[index].owners for index in batch)), dtype=np.intp)
            in_token = (np.diff(owners, prepend=-1) == 0) & ~lattice.is_first
            lattice.states[np.ix_(in_token, layout.opens)] = -np.inf  # a token has one label
            lists = decode(lattice, layout.tags, n, owners)
            found.update(zip(batch, map(Answer.best_of, lists), strict=True))
            advance(len(found))
        return [found[index] for index in range(len(sentences))]


def save_hmm(hmm: Hmm, folder: StrPath) -> None:
    """Store an HMM in a new or empty folder, or over another tagger."""
    STORE.save(folder, hmm.files())


def load_hmm(folder: StrPath) -> Hmm:
    return Hmm(*read_hmm(folder))
