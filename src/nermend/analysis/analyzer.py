"""Running an error analysis, on documents or on files of any size."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple, Unpack

from nermend.analysis.calibration import measure_calibration
from nermend.analysis.causes import (
    UNPLACED,
    Inconsistency,
    find_inconsistencies,
    group_by_cause,
    vocabulary_of,
)
from nermend.analysis.error_table import (
    UNTAGGED,
    ErrorClass,
    ErrorRow,
    Example,
    Impact,
    classify_entities,
    drop_repeats,
)
from nermend.analysis.result import ERROR_CLASSES, INCONSISTENT, Analysis, merge_analyses
from nermend.core import Document, sentences_of
from nermend.core.display import Unit
from nermend.core.documents import batch_up, pair_sentences, token_count
from nermend.core.outputs import StrPath
from nermend.core.phrases import SEEN_GROUPS, SeenEntities
from nermend.core.workers import pool_of
from nermend.formats.answer_log import AnswerLog
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, sentences_in
from nermend.formats.source import Reading
from nermend.formats.tags import Scheme
from nermend.inputs.reading import PairedReader, require_one_standard_input
from nermend.languages import Language, language_of
from nermend.scoring import Align, Counts, Level
from nermend.scoring.oracle import nbest_oracle
from nermend.scoring.scores import score_pairs

_BATCH_TOKENS = 50_000
_MOST_INCONSISTENT = 1000


@dataclass(frozen=True, slots=True)
class FileAnalysis:
    analysis: Analysis
    ill_formed: dict[str, int]
    notes: tuple[str, ...]
    layers: dict[str, str]
    answers: AnswerLog

    def to_dict(self) -> dict[str, Any]:
        files = {"ill_formed": self.ill_formed, "layers": self.layers, **self.answers.to_dict()}
        return self.analysis.to_dict() | files


def analyze(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
) -> Analysis:
    """Sort a prediction's errors into classes. ``train`` is the tagger's training text."""
    analyzer = _Analyzer(Language(language) if language else language_of(gold), train)
    return analyzer.analyze(_Batch(gold, predicted))


def analyze_files(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    train: StrPath | None = None,
    language: Language | str | None = None,
    show: Iterable[str] = ERROR_CLASSES,
    examples: int | None = 3,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> FileAnalysis:
    """What ``analyze`` makes of ``read_pair``, streamed.

    Only the topics in ``show`` keep examples: the first ``examples`` of each or, with None, all.
    """
    require_one_standard_input(gold, predicted, train)
    reader = PairedReader.open(gold, predicted, reading, align=align, scheme=scheme, strict=strict)
    with pool_of(jobs, scheduler) as pool:
        batches = _split_into_batches(reader.documents(pool))
        first, topics = next(batches), frozenset(show)
        known = None if train is None else Corpus(train, reading)
        training = documents_of(sentences_in(known)) if known else None
        analyzer = _Analyzer(Language(language) if language else language_of(first.gold), training)
        trim = partial(_trim_examples, topics, examples)
        # Workers only scan: sending them sentences takes longer than analysing those here.
        results = (trim(analyzer.analyze(batch, topics)) for batch in chain([first], batches))
        analysis = reduce(lambda a, b: trim(merge_analyses(a, b)), results)
    maps = [known.types] if known else []
    notes = reader.notes(analysis.score.by_type, train_types=analyzer.train_types, maps=maps)
    return FileAnalysis(
        analysis, reader.ill_formed(), notes, reader.layers(), reader.predicted.answers
    )


class _Batch(NamedTuple):
    gold: Sequence[Document]
    predicted: Sequence[Document]
    first_document: int = 0
    first_sentence: int = 0


class _Analyzer:
    """It holds the words and entities of any training text."""

    def __init__(self, language: Language, train: Iterable[Document] | None) -> None:
        self._language, self._is_trained = language, train is not None
        self._words: set[str] = set()
        self._entities = SeenEntities(())
        self.train_types: set[str] = set()
        for sentence in sentences_of(train or ()):
            self._words.update(vocabulary_of(sentence.tokens, language))
            self._entities.add(sentence)
            self.train_types.update(span.label for span in sentence.names)

    def analyze(self, batch: _Batch, shown: Collection[str] | None = None) -> Analysis:
        """Only the topics that are ``shown`` are sure to have all their examples."""
        gold, predicted, first_document, first_sentence = batch
        pairs = pair_sentences(gold, predicted)
        scores = score_pairs(pairs, level=Level.NAME, typed=True)
        agreeing = {f"{label}:{label}": e.correct for label, e in scores.by_type.items()}
        needs_all = shown is None or not {ErrorClass.CORRECT, *agreeing}.isdisjoint(shown)
        rows = [
            row
            for at, (truth, guess) in enumerate(pairs, first_sentence)
            if needs_all or truth.names != guess.names
            for row in classify_entities(at, truth, guess)
            if needs_all or row.is_error
        ]
        by_kind = {kind: [row for row in rows if row.kind is kind] for kind in ErrorClass}
        cells = _group_by_confusion(rows)

        inconsistent: list[Inconsistency] = []
        start = 0
        for number, document in enumerate(gold, first_document):
            end = start + len(document.sentences)
            inconsistent += find_inconsistencies(number, first_sentence + start, pairs[start:end])
            start = end
        inconsistent.sort(key=lambda item: -item.errors)

        wrong = [row for row in rows if row.is_error]
        by_type: dict[str, list[ErrorRow]] = {label: [] for label in scores.by_type}
        for row in wrong:
            by_type[row.span.label].append(row)
        causes = group_by_cause(wrong, self._language, self._words if self._is_trained else None)
        by_familiarity, familiar = self._group_by_seen(wrong, gold)
        members = {
            **causes,
            **by_type,
            **{f"{wanted}:{given}": each for (wanted, given), each in cells.items()},
            **by_familiarity,
            **{kind.value: each for kind, each in by_kind.items()},
        }
        members = {topic: drop_repeats(each) for topic, each in members.items()}
        topics = {
            t: _make_examples(e if shown is None or t in shown else ()) for t, e in members.items()
        }
        topics[INCONSISTENT] = tuple(example for item in inconsistent for example in item.examples)
        unplaced = [label for _, guess in pairs for _, label in guess.unplaced]
        invented = Counts(predicted=len(unplaced))
        classes = {kind: _count_rows(each) for kind, each in by_kind.items()}
        classes[ErrorClass.SPURIOUS] += invented
        classes[ErrorClass.CORRECT] = Counts(*[scores.overall.correct] * 3)
        confusion = Counter({cell: len(each) for cell, each in cells.items()})
        confusion |= Counter({(label, label): e.correct for label, e in scores.by_type.items()})
        totals = Counter({topic: len(each) for topic, each in (topics | members).items()})
        totals[INCONSISTENT] = len(topics[INCONSISTENT])
        for topic, count in (agreeing | {ErrorClass.CORRECT.value: scores.overall.correct}).items():
            if count:
                topics.setdefault(topic, ())
                totals[topic] = count
        confusion.update((UNTAGGED, label) for label in unplaced)
        return Analysis(
            score=scores,
            classes={k: Impact.of(v, scores.overall) for k, v in classes.items()},
            identification=score_pairs(pairs, level=Level.NAME, typed=False).overall,
            confusion=dict(sorted(confusion.items())),
            familiarity={k: Impact.of(v, scores.overall) for k, v in familiar.items()},
            inconsistent=tuple(inconsistent),
            topics=topics,
            ceiling=nbest_oracle(gold, predicted),
            calibration=measure_calibration(gold, predicted),
            causes={cause: _count_rows(each) for cause, each in causes.items()}
            | ({UNPLACED: invented} if unplaced else {}),
            totals=totals,
            inconsistent_strings=len(inconsistent),
            unit=Unit.of(gold),
        )

    def _group_by_seen(
        self, wrong: Iterable[ErrorRow], gold: Sequence[Document]
    ) -> tuple[dict[str, list[ErrorRow]], dict[str, Counts]]:
        """The errors on seen and unseen entities, and the score of each group."""
        if not self._is_trained:
            return {}, {}
        known, groups = self._entities, {key: list[ErrorRow]() for key in SEEN_GROUPS}
        for row in wrong:
            groups[known.of(row.sentence.words(row.span), row.span.label)].append(row)
        sizes = Counter(known.of(s.words(e), e.label) for s in sentences_of(gold) for e in s.names)
        errors = {key: _count_rows(each) for key, each in groups.items()}
        return groups, {k: v + Counts(*[sizes[k] - v.gold] * 3) for k, v in errors.items()}


def _count_rows(rows: Sequence[ErrorRow]) -> Counts:
    sides = Counter(row.is_gold for row in rows)
    correct = sum(row.is_gold and not row.is_error for row in rows)
    return Counts(sides[True], sides[False], correct)


def _group_by_confusion(rows: Iterable[ErrorRow]) -> dict[tuple[str, str], list[ErrorRow]]:
    cells: dict[tuple[str, str], list[ErrorRow]] = defaultdict(list)
    for row in rows:
        if row.kind is ErrorClass.SPURIOUS:
            cells[UNTAGGED, row.span.label].append(row)
        elif row.is_gold and row.kind is not ErrorClass.BOUNDARY:
            given = row.predicted[0].label if row.predicted else UNTAGGED
            cells[row.span.label, given].append(row)
    return cells


def _make_examples(rows: Sequence[ErrorRow]) -> tuple[Example, ...]:
    found = (
        Example(r.index, r.sentence, r.span.start, r.span.end, r.gold, r.predicted) for r in rows
    )
    return tuple(sorted(found, key=lambda example: (example.index, example.start)))


def _split_into_batches(pairs: Iterable[tuple[Document, Document]]) -> Iterator[_Batch]:
    documents = sentences = 0
    for batch in batch_up(pairs, lambda pair: token_count(pair[0]), _BATCH_TOKENS):
        gold, predicted = zip(*batch, strict=True)
        yield _Batch(gold, predicted, documents, sentences)
        documents += len(gold)
        sentences += sum(len(document.sentences) for document in gold)


def _trim_examples(shown: Collection[str], most: int | None, analysis: Analysis) -> Analysis:
    """Drop the examples that will not be shown, and all but the worst inconsistent strings."""
    topics = {t: each[: most if t in shown else 0] for t, each in analysis.topics.items()}
    strings: int | None = _MOST_INCONSISTENT
    if INCONSISTENT in shown:
        strings = None if most is None else max(most, _MOST_INCONSISTENT)
    return replace(analysis, topics=topics, inconsistent=analysis.inconsistent[:strings])
