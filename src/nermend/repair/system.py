"""One of our taggers together with its repairer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from nermend.core import Document, Progress, Sentence, sentences_of, silent
from nermend.core.text import Tokens, labels_of, regrouped, without
from nermend.languages import Language, language_of
from nermend.repair.context import WINDOW_TOKENS
from nermend.repair.fitting import Fitting, fit
from nermend.repair.folds import fold_slices, units_of
from nermend.repair.forecast import Fit
from nermend.repair.model import Repairer
from nermend.taggers import Tagger, TextTagger
from nermend.taggers.base import Advance, Answer, Gauges, ListSize, check_list_size
from nermend.taggers.hmm import Hmm, train_hmm
from nermend.taggers.hmm.margins import LONGEST, shortened
from nermend.taggers.system import Kind, Recipe, System
from nermend.taggers.systems import DEFAULTS, checked_kind, train_system, with_vectors_read


def fit_system(
    kind: str,
    gold: Sequence[Document],
    *,
    recipe: Recipe = DEFAULTS,
    progress: Progress = silent,
    **options: Unpack[Fitting],
) -> Fit:
    """Train a tagger on ``gold`` and ``train``, and learn to repair it from out-of-fold output.

    The folds are the repairer's own, so nothing that judges a sentence has seen its answer.
    """
    kind = checked_kind(kind, recipe)
    recipe = with_vectors_read(replace(recipe, seed=options.get("seed", 0)), progress)
    everything = [*(options.get("train") or ()), *gold]
    language = Language(options.get("language") or language_of(gold))
    tagger = train_system(kind, everything, language=language, recipe=recipe, progress=progress)
    units, tagged = units_of(gold), list[Sentence]()
    groups = [units[part] for part in fold_slices(units)]
    for done, group in enumerate(groups):
        progress("Tagging each fold from the others", done, len(groups))
        rest = without(everything, group)
        if labels_of(rest):
            other = _for_fold(kind, rest, language, recipe)
            tagged += sentences_of(other.tag(group, nbest=LONGEST))
        else:
            tagged += (replace(sentence, spans=()) for sentence in sentences_of(group))
    progress("Tagging each fold from the others", len(groups), len(groups))
    fitted = fit(gold, regrouped(tagged, gold), progress=progress, **options)
    return replace(fitted, repairer=replace(fitted.repairer, tagger=tagger))


def _for_fold(kind: Kind, text: Sequence[Document], language: Language, recipe: Recipe) -> System:
    if kind is not Kind.HMM:
        return train_system(kind, text, language=language, recipe=recipe)
    settings = {"monocase": recipe.monocase, "restricted": recipe.restricted, "margins": False}
    return train_hmm(text, language=language, progress=silent, **settings)


@dataclass
class RepairedTagger(Tagger):
    """Tags, and then repairs. The candidates are the tagger's own."""

    batch_tokens = WINDOW_TOKENS

    tagger: Tagger
    repairer: Repairer
    _notes: tuple[str, ...] = ()
    """The repairer's, on the text last tagged."""
    reads_documents = True

    def __post_init__(self) -> None:
        self.hidden = self.tagger.hidden
        self.repairer = replace(self.repairer, rules={})  # its tagger's types are mapped already

    @property
    def text_tagger(self) -> TextTagger | None:
        return self.tagger.text_tagger

    def tag_apart(self, documents: Sequence[Document], nbest: int) -> tuple[Document, ...]:
        tagged = self.tagger.tag(documents, nbest=max(LONGEST, nbest))
        return self.repairer.apply(tagged, per_document=True).documents

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        check_list_size(nbest)
        size: ListSize = max(LONGEST, nbest) if nbest != "auto" else nbest
        margins = self.tagger.margins if isinstance(self.tagger, Hmm) else ()
        tagged = self.tagger.tag(
            documents, nbest=LONGEST if margins and size == "auto" else size, progress=progress
        )
        result = self.repairer.apply(tagged, progress=progress)
        repaired, self._notes = sentences_of(result.documents), result.notes
        if nbest == "auto":
            return regrouped((shortened(s, margins) for s in repaired), documents)
        kept = nbest if nbest > 1 else 0  # alone, the first would seem to be the repaired names
        return regrouped((replace(s, candidates=s.candidates[:kept]) for s in repaired), documents)

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        (document,) = self.tag([Document(tuple(map(Sentence, sentences)))], nbest=n)
        return [Answer(sentence.spans, sentence.candidates) for sentence in document.sentences]

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        tagged = self.tagger.tag([Document((Sentence(each),)) for each in sentences], nbest=LONGEST)
        repaired = self.repairer.apply(tagged, per_document=True).documents
        return [Answer(sentence.spans) for sentence in sentences_of(repaired)]

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self.tagger.gauges(sentences, advance)

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return [*self.tagger.notes(documents), *self._notes]
