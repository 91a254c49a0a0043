"""What a repairer knows from labelled text, and the same with each fold left out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nermend.core import Document, Progress, Sentence, sentences_of
from nermend.core.text import Tokens, without
from nermend.extraction.extents import Extent
from nermend.extraction.extractors import Annotations, Extractors, train_extractors
from nermend.extraction.lexicon import Lexicon, build_lexicon
from nermend.extraction.parse import Parse, lower_case_words, parse
from nermend.extraction.structure import StructureModel, StructureTrainer
from nermend.languages import Language, WordClasses, word_classes
from nermend.learning.features import Vocabulary
from nermend.learning.maxent import Classifier
from nermend.repair.listing import Listing, near_names


@dataclass(frozen=True, slots=True)
class Knowledge:
    labels: tuple[str, ...]
    """The types that repair may give a name."""
    classes: WordClasses
    common: frozenset[str]
    """Words seen in lower case."""
    lexicon: Lexicon
    structure: StructureModel
    extractors: Extractors | None
    """None in a repairer of format version 1."""


_NO_MODEL = Classifier(np.zeros(0, np.int32), np.zeros((0, 1), np.float32), np.zeros(1, np.float32))
NO_KNOWLEDGE = Knowledge(
    (), {}, frozenset(), build_lexicon(()), StructureModel(Vocabulary(), _NO_MODEL, {}), None
)
"""The built-in repairer's."""


def learn(
    folds: Sequence[Sequence[Document]],
    train: Sequence[Document],
    labels: tuple[str, ...],
    language: Language,
    annotations: Annotations,
    *,
    tagged: Iterable[Sentence] = (),
    seed: int,
    progress: Progress,
) -> list[Knowledge]:
    """The knowledge without each fold, and last the knowledge of everything.

    A fold's sentences are left out wherever they stand, so that a repeated document, or training
    text that includes the gold, cannot hand a sentence its own answer. ``tagged`` is the
    tagger's output on the folds.
    """
    documents = [*train, *(document for fold in folds for document in fold)]
    common, classes = lower_case_words(documents), word_classes(language)
    distinct: dict[Sentence, None] = {}

    def parsed() -> Iterator[tuple[Sentence, Parse]]:
        for done, document in enumerate(documents, start=1):
            for pair in zip(document.sentences, parse(document, classes, common), strict=True):
                if pair[0] not in distinct:
                    distinct[pair[0]] = None
                    yield pair
            progress("Reading labelled text", done, len(documents))

    trainer = StructureTrainer(parsed(), labels, _listed(tagged), seed)
    learnt: list[Knowledge] = []
    step, total = "Learning names and their settings", len(folds) + 1
    progress(step, 0, total)
    for fold in [*folds, ()]:
        held_out = {sentence.tokens for sentence in sentences_of(fold)}
        included = [sentence.tokens not in held_out for sentence in distinct]
        lexicon = build_lexicon([s for s, keep in zip(distinct, included, strict=True) if keep])
        extractors = train_extractors(
            without(documents, fold), language, annotations.without(fold), seed=seed
        )
        structure = trainer.fit(np.array(included))
        learnt.append(Knowledge(labels, classes, common, lexicon, structure, extractors))
        progress(step, len(learnt), total)
    return learnt


def _listed(tagged: Iterable[Sentence]) -> dict[Tokens, list[Extent]]:
    return {
        s.tokens: list(near_names(Listing(s.candidates))) for s in tagged if s.margin is not None
    }
