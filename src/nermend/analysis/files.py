"""Analysing files of any size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple, Unpack

from nermend.analysis.analyzer import Analyzer
from nermend.analysis.merging import Shown, merged, trimmed
from nermend.analysis.summary import ERROR_KINDS, Analysis
from nermend.core import Document
from nermend.core.outputs import StrPath
from nermend.core.text import batches, token_count
from nermend.core.workers import pool_of
from nermend.formats.answer_log import AnswerLog
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, sentences_in
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading
from nermend.languages import Language, language_of
from nermend.scoring import Align
from nermend.scoring.sides import Sides, require_one_standard_input

_BATCH_TOKENS = 50_000


@dataclass(frozen=True, slots=True)
class Analyzed:
    analysis: Analysis
    ill_formed: dict[str, int]
    notes: tuple[str, ...]
    layers: dict[str, str]
    answers: AnswerLog

    def to_dict(self) -> dict[str, Any]:
        files = {"ill_formed": self.ill_formed, "layers": self.layers, **self.answers.to_dict()}
        return self.analysis.to_dict() | files


class _Part(NamedTuple):
    gold: Sequence[Document]
    predicted: Sequence[Document]
    first_document: int
    first_sentence: int


def analyze_files(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    train: StrPath | None = None,
    language: Language | str | None = None,
    show: Iterable[str] = ERROR_KINDS,
    examples: int | None = 3,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Analyzed:
    """What ``analyze`` makes of ``read_pair``, streamed.

    Only the topics in ``show`` keep examples: the first ``examples`` of each or, with None, all.
    """
    require_one_standard_input(gold, predicted, train)
    sides = Sides.open(gold, predicted, reading, align=align, scheme=scheme, strict=strict)
    with pool_of(jobs, scheduler) as pool:
        shown, parts = Shown(frozenset(show), examples), _parts(sides.documents(pool))
        first = next(parts)
        known = None if train is None else Corpus(train, reading)
        training = documents_of(sentences_in(known)) if known else None
        analyzer = Analyzer(Language(language) if language else language_of(first.gold), training)
        results = pool.map(partial(_job, analyzer, shown), chain([first], parts))
        analysis = reduce(lambda a, b: trimmed(merged(a, b), shown), results)
    maps = [known.types] if known else []
    notes = sides.notes(analysis.score, train_types=analyzer.train_types, maps=maps)
    return Analyzed(analysis, sides.ill_formed(), notes, sides.layers(), sides.predicted.answers)


def _parts(pairs: Iterable[tuple[Document, Document]]) -> Iterator[_Part]:
    documents = sentences = 0
    for batch in batches(pairs, lambda pair: token_count(pair[0]), _BATCH_TOKENS):
        gold, predicted = zip(*batch, strict=True)
        yield _Part(gold, predicted, documents, sentences)
        documents += len(gold)
        sentences += sum(len(document.sentences) for document in gold)


def _job(analyzer: Analyzer, shown: Shown) -> Callable[[_Part], Analysis]:
    return lambda part: trimmed(analyzer.analysis(*part, shown.topics), shown)
