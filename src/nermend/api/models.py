"""Loading taggers and repairers, fitting a repairer on lists, and repairing tags."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from nermend.api.lists import (
    Labels,
    Tagging,
    TagLists,
    Text,
    TokenLists,
    list_rows,
    read_lists,
    read_taggings,
    spell_tags,
)
from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.errors import naming_arguments, reword_flags
from nermend.core.outputs import StrPath
from nermend.formats import Scheme
from nermend.formats.records import has_twins
from nermend.languages import Language
from nermend.repair import Fit, Repaired, Repairer, fit
from nermend.repair.repairer import open_repairer
from nermend.taggers import Tagger
from nermend.taggers.loading import check_cache
from nermend.taggers.text import call_settings


@dataclass(frozen=True, slots=True, repr=False)
class RepairedTags(Repaired):
    tags: list[list[Any]]
    """Spelt as the prediction was, but in BIO where IO could not hold the result."""


@naming_arguments()
def load_tagger(
    name: StrPath,
    *,
    exact: bool = False,
    labels: Sequence[str] | None = None,
    cache: StrPath | None = None,
) -> Tagger:
    """Open any tagger: a folder, or ``hf:``, ``spacy:``, ``text:`` or ``py:`` and its name.

    Call it on a string or on many. ``exact`` turns off a transformer's reduced precision,
    ``labels`` names an ``hf:`` model's outputs, and ``cache`` keeps a ``text:`` tagger's answers.
    """
    from nermend import live  # fitting and repairing need none of it

    if callable(name):
        cause = "the tagger is a function or a tagger, and not a name"
        raise InputError(cause, "Put a function of strings in nermend.taggers.TextTagger")
    check_cache(cache, name)
    with call_settings(cache):
        return live.load_tagger(name, exact=exact, labels=labels)


@naming_arguments()
def load_repairer(
    folder: StrPath | None = None, *, exact: bool = False, cache: StrPath | None = None
) -> Repairer:
    """Open a stored repairer, or the built-in one. Call it on a string and its entities.

    ``exact`` and ``cache`` are for any tagger that it holds.
    """
    check_cache(cache, folder)
    with call_settings(cache):
        return open_repairer(folder, exact=exact)


@naming_arguments()
def fit_repairer(
    tokens: Text,
    gold: Tagging,
    predicted: Tagging,
    *,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
    per_document: bool = False,
    encoder: StrPath | None = None,
    recall: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Learn to repair a tagger from its output on labelled text that it was not trained on."""
    sides = read_taggings(tokens, gold, {"predicted": predicted}, labels, document_ids)
    return fit(
        sides.gold,
        *sides.predictions,
        train=train,
        language=language,
        scheme=sides.scheme,
        per_document=per_document,
        encoder=encoder,
        recall=recall,
        seed=seed,
        progress=progress,
    )


@naming_arguments()
def repair_tags(
    repairer: Repairer | StrPath | None,
    tokens: TokenLists,
    predicted: TagLists,
    *,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
    min_confidence: float = 0.0,
    keep: Iterable[str] = (),
    add_only: bool = False,
    per_document: bool = False,
    progress: Progress = silent,
) -> RepairedTags:
    """Repair a tagger's new output, with a repairer, the folder of one, or the built-in one."""
    repairer = open_repairer(repairer)
    words, rows = list_rows(tokens, "tokens"), list_rows(predicted, "predicted")
    given = read_lists(words, rows, "predicted", labels, document_ids, usual=repairer.scheme)
    result = repairer.apply(
        given.documents,
        min_confidence=min_confidence,
        keep=keep,
        add_only=add_only,
        per_document=per_document,
        progress=progress,
    )
    result = replace(result, notes=tuple(map(reword_flags, result.notes)))
    spelling = given.spelling
    if spelling.scheme is Scheme.IO and any(map(has_twins, sentences_of(result.documents))):
        spelling = replace(spelling, scheme=Scheme.BIO)
    tags = spell_tags(result.documents, spelling)
    return RepairedTags(**{f.name: getattr(result, f.name) for f in fields(result)}, tags=tags)
