"""The one table of candidates, which every source of evidence reads."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nermend.core import Sentence
from nermend.core.display import stretch
from nermend.core.text import Tokens
from nermend.extraction.extents import Entities
from nermend.extraction.tokens import UNSPACED
from nermend.languages.roles import role_of
from nermend.learning.arrays import Floats, Ints, Keys, Mask
from nermend.learning.features import Features
from nermend.learning.keys import hash_word, hash_words
from nermend.learning.lattice import Lattice
from nermend.repair.context import Context

EDITS = "own", "retyped", "new", "joined", "cut", "stretched", "shifted"
"""How a candidate differs from the tagger's entities."""
OWN, RETYPED, NEW, JOINED, CUT, STRETCHED, SHIFTED = range(len(EDITS))
_BY_EDIT = np.array(
    [hash_words(each) for each in (EDITS, ["own"] + ["rival"] * 6, ["same"] * 2 + [*EDITS[2:]])]
)
_KNOWN = hash_words(("unknown", "known"))
_LEARNT = frozenset({"known"})


class Mention(NamedTuple):
    """A candidate, for the rules that read one at a time."""

    row: int
    number: int
    """Its sentence's."""
    sentence: Sentence
    start: int
    end: int
    label: str

    @property
    def words(self) -> Tokens:
        return self.sentence.tokens[self.start : self.end]

    @property
    def text(self) -> str:
        return stretch(self.sentence, self.start, self.end)

    @property
    def quote(self) -> str:
        return f"“{self.text}”"


@dataclass(frozen=True)
class Candidates:
    """The entities that a text might have, in its order. Each field has an item for each."""

    context: Context
    starts: Ints
    ends: Ints
    labels: Ints
    edits: Ints
    olds: Ints
    """The label of the tagger's last entity there, or -1."""
    sets: Ints
    """The conflict set: candidates that overlap, directly or through others, share one."""
    known: Mask
    """Whether the labelled text has the string as an entity."""
    odds: Floats
    """The span model's log-odds that the words are a whole entity."""
    chances: Floats
    """(candidates, views): its log-probabilities of the type."""
    scores: Floats
    """From the last stage that weighed it."""
    beliefs: Floats
    """Its probability, given the scores of its conflict set."""
    open: Mask
    """Whether the next stage weighs it."""

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints) -> "Candidates":
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in _COLUMNS}
        return replace(self, **columns)

    def unweighed(self, starts: Ints, ends: Ints, labels: Ints, edit: int) -> "Candidates":
        """Others for the same text, of which nothing is believed."""
        columns: dict[str, Any] = {
            name: np.zeros((len(starts), *column.shape[1:]), column.dtype)
            for name in _COLUMNS
            for column in [getattr(self, name)]
        }
        columns.update(starts=starts, ends=ends, labels=labels, edits=np.full(len(starts), edit))
        return replace(self, **columns)

    def beside(self, other: "Candidates") -> "Candidates":
        """With those after these, and so no longer in the text's order."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _COLUMNS
        }
        return replace(self, **columns)

    @cached_property
    def opened(self) -> "Candidates":
        return self.take(np.flatnonzero(self.open))

    @property
    def entities(self) -> Entities:
        return Entities(self.starts, self.ends, self.labels)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.starts, self.ends)

    @cached_property
    def own(self) -> Mask:
        return np.asarray(self.edits == OWN)

    @cached_property
    def sentences(self) -> Ints:
        return self.context.text.sentence_of[self.starts]

    @cached_property
    def strings(self) -> Keys:
        return self.context.text.strings(self.starts, self.ends)

    @cached_property
    def mentions(self) -> list[Mention]:
        text, labels = self.context.text, self.context.labels
        firsts = text.starts[self.sentences]
        rows = np.array([self.sentences, self.starts - firsts, self.ends - firsts, self.labels])
        return [
            Mention(row, number, text.sentences[number], start, end, labels[label])
            for row, (number, start, end, label) in enumerate(rows.T.tolist())
        ]

    def covered(self, beliefs: Floats, starts: Ints, ends: Ints) -> Floats:
        """For each stretch, the highest probability that one of its words is in an entity."""
        size = self.context.text.size
        steps = np.bincount(self.starts, beliefs, size) - np.bincount(self.ends, beliefs, size)
        bounds = np.array([starts, ends]).T.ravel()
        return np.asarray(np.maximum.reduceat(steps.cumsum(), bounds)[::2].clip(0, 1))

    def features(self) -> Features:
        """An empty set of features, with the fields that any template may use."""
        context, cases = self.context, self.context.text.cases[self.starts]
        shared = dict(zip(("how", "side", "extent"), _BY_EDIT[:, self.edits], strict=True))
        shared["label"], shared["old"] = context.keys[self.labels], context.keys[self.olds]
        shared["role"] = hash_words(map(role_of, context.labels))[self.labels]
        shared["known"], shared["long"] = _KNOWN.take(self.known), self.ends - self.starts > 1
        is_unspaced = context.text.flags[self.starts] & UNSPACED
        shared["case"], shared["script"] = (
            cases,
            np.where(is_unspaced, np.uint64(hash_word("unspaced")), cases),
        )
        return Features(len(self), shared, _LEARNT)


_COLUMNS = [field.name for field in fields(Candidates)[1:]]
