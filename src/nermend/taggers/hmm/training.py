"""Training an HMM, and cross-validating its table of margins."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.languages import Language
from nermend.taggers.hmm.events import Numbering
from nermend.taggers.hmm.margins import LONGEST, margin_table
from nermend.taggers.hmm.model import Model
from nermend.taggers.hmm.states import Layout
from nermend.taggers.hmm.tagger import Hmm
from nermend.taggers.hmm.units import Cut, Reader, restrictions
from nermend.taggers.system import Kind, Lesson, Summary

MAX_WORDS = 2_000_000
"""With more, the keys of the counts could overflow."""
_FOLDS = 4
_TRIED = 1500
"""How many of each fold's sentences are tagged for the table."""
_TRIED_LENGTH = 200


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
    lesson = Lesson.of(documents, None, language)
    sentences, language = lesson.sentences, lesson.language
    summary = Summary(Kind.HMM, language, lesson.types)
    restricted &= language is Language.CHINESE
    reader = Reader(_cut(sentences, language), monocase, restrictions() if restricted else {})
    layout = Layout(lesson.types, positions=4 if restricted else 2)

    progress("Training", 0, _FOLDS + 1)
    units = [reader.units(sentence.tokens) for sentence in sentences]
    covers = (
        [cover[owner] for owner in each.owners]
        for cover, each in zip(map(Sentence.cover, sentences), units, strict=True)
    )
    path = np.fromiter(chain.from_iterable(chain(*map(layout.path, covers))), dtype=np.intp)
    entries, exits = path.reshape(-1, 2).T
    lengths = [len(each.words) for each in units]

    def trained(members: Sequence[bool]) -> Model:
        text = [each for each, is_member in zip(units, members, strict=True) if is_member]
        numbering, rows = Numbering.of(text), np.repeat(members, lengths)
        if len(numbering.words) > MAX_WORDS:
            raise InputError(f"the text has over {MAX_WORDS:,} distinct words", "Use part of it")
        empty = Model(layout, numbering, {}, np.zeros(0, dtype=np.intp))
        return empty.fitted(numbering.events(text), entries[rows], exits[rows])

    model = trained([True] * len(sentences))
    folds = np.arange(len(sentences)) * _FOLDS // len(sentences)
    pairs: list[tuple[Sentence, Sentence]] = []
    for fold in range(_FOLDS if margins and len(sentences) >= _FOLDS else 0):
        progress("Training", fold + 1, _FOLDS + 1)
        held = [sentences[i] for i in np.flatnonzero(folds == fold) if lengths[i] <= _TRIED_LENGTH]
        tried = [Document(tuple(held[:: len(held) // _TRIED + 1]))]
        others = Hmm(summary, reader, trained((folds != fold).tolist()), ())
        tagged = others.tag(tried, nbest=LONGEST)
        pairs += zip(sentences_of(tried), sentences_of(tagged), strict=True)
    progress("Training", _FOLDS + 1, _FOLDS + 1)
    return Hmm(summary, reader, model, margin_table(pairs))


def _cut(sentences: Sequence[Sentence], language: Language) -> Cut:
    """Chinese is read by character, and its digits and letters as the training text has them."""
    if language is not Language.CHINESE:
        return Cut.NOWHERE
    longer = sum(len(token) > 1 for sentence in sentences for token in sentence.tokens)
    is_by_character = 1000 * longer < sum(len(sentence.tokens) for sentence in sentences)
    return Cut.EVERYWHERE if is_by_character else Cut.BETWEEN_HAN
