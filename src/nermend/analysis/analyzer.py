"""Sorting a prediction's errors into classes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from nermend.analysis.calibration import calibration
from nermend.analysis.causes import UNPLACED, by_cause, words_in
from nermend.analysis.classes import Example, Kind, Name, classify
from nermend.analysis.consistency import UNTAGGED, Inconsistency, inconsistencies
from nermend.analysis.summary import INCONSISTENT, Analysis, Group
from nermend.core import Document, sentences_of
from nermend.core.display import Unit
from nermend.core.text import paired
from nermend.languages import Language, language_of
from nermend.scoring import Counts, score
from nermend.scoring.ceiling import ceiling
from nermend.scoring.familiarity import FAMILIARITIES, Familiarity


def analyze(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
) -> Analysis:
    """Sort a prediction's errors into classes. ``train`` is the tagger's training text."""
    analyzer = Analyzer(Language(language) if language else language_of(gold), train)
    return analyzer.analysis(gold, predicted, 0, 0)


class Analyzer:
    """It holds the words and names of any training text."""

    def __init__(self, language: Language, train: Iterable[Document] | None) -> None:
        self._language, self._is_trained = language, train is not None
        self._words: set[str] = set()
        self._names = Familiarity(())
        self.train_types: set[str] = set()
        for sentence in sentences_of(train or ()):
            self._words.update(words_in(sentence.tokens, language))
            self._names.add(sentence)
            self.train_types.update(span.label for span in sentence.names)

    def analysis(
        self,
        gold: Sequence[Document],
        predicted: Sequence[Document],
        first_document: int,
        first_sentence: int,
    ) -> Analysis:
        pairs, scores = paired(gold, predicted), score(gold, predicted)
        names = [n for at, pair in enumerate(pairs, first_sentence) for n in classify(at, *pair)]
        by_kind = {kind: [name for name in names if name.kind is kind] for kind in Kind}
        by_familiarity = _by_familiarity(names, self._names) if self._is_trained else {}
        cells = _by_cell(names)

        inconsistent: list[Inconsistency] = []
        start = 0
        for number, document in enumerate(gold, first_document):
            end = start + len(document.sentences)
            inconsistent += inconsistencies(number, first_sentence + start, pairs[start:end])
            start = end
        inconsistent.sort(key=lambda item: -item.errors)

        wrong = _wrong(names)
        by_type: dict[str, list[Name]] = {label: [] for label in scores.by_type}
        for name in wrong:
            by_type[name.span.label].append(name)
        causes = by_cause(wrong, self._language, self._words if self._is_trained else None)
        members = {
            **causes,
            **by_type,
            **{f"{wanted}:{given}": each for (wanted, given), each in cells.items()},
            **{key: _wrong(each) for key, each in by_familiarity.items()},
            **{kind.value: each for kind, each in by_kind.items()},
        }
        topics = {topic: _examples(each) for topic, each in members.items()}
        topics[INCONSISTENT] = tuple(example for item in inconsistent for example in item.examples)
        unplaced = [label for _, guess in pairs for _, label in guess.unplaced]
        invented = Counts(predicted=len(unplaced))
        classes = {kind: _counts(each) for kind, each in by_kind.items()}
        classes[Kind.SPURIOUS] += invented
        confusion = Counter({cell: len(each) for cell, each in cells.items()})
        confusion.update((UNTAGGED, label) for label in unplaced)
        return Analysis(
            score=scores,
            classes={k: Group.of(v, scores.overall) for k, v in classes.items()},
            identification=score(gold, predicted, typed=False).overall,
            confusion=dict(sorted(confusion.items())),
            familiarity={
                k: Group.of(_counts(v), scores.overall) for k, v in by_familiarity.items()
            },
            inconsistent=tuple(inconsistent),
            topics=topics,
            ceiling=ceiling(gold, predicted),
            calibration=calibration(gold, predicted),
            causes={cause: _counts(each) for cause, each in causes.items()}
            | ({UNPLACED: invented} if unplaced else {}),
            totals={topic: len(examples) for topic, examples in topics.items()},
            inconsistent_strings=len(inconsistent),
            unit=Unit.of(gold),
        )


def _wrong(names: Iterable[Name]) -> list[Name]:
    return [name for name in names if name.kind is not Kind.CORRECT]


def _counts(names: Sequence[Name]) -> Counts:
    sides = Counter(name.is_gold for name in names)
    correct = sum(name.is_gold and name.kind is Kind.CORRECT for name in names)
    return Counts(sides[True], sides[False], correct)


def _by_cell(names: Iterable[Name]) -> dict[tuple[str, str], list[Name]]:
    cells: dict[tuple[str, str], list[Name]] = defaultdict(list)
    for name in names:
        if name.kind is Kind.SPURIOUS:
            cells[UNTAGGED, name.span.label].append(name)
        elif name.is_gold and name.kind is not Kind.BOUNDARY:
            cells[name.span.label, name.others[0].label if name.others else UNTAGGED].append(name)
    return cells


def _by_familiarity(names: Iterable[Name], known: Familiarity) -> dict[str, list[Name]]:
    groups: dict[str, list[Name]] = {key: [] for key in FAMILIARITIES}
    for name in names:
        groups[known.of(name.sentence.words(name.span), name.span.label)].append(name)
    return groups


def _examples(names: Sequence[Name]) -> tuple[Example, ...]:
    """One example for each gold name, and for each predicted name that those do not show."""
    shown = {(name.index, span) for name in names if name.is_gold for span in name.others}
    examples = [
        Example(n.index, n.sentence, n.span.start, n.span.end, n.gold, n.predicted)
        for n in names
        if n.is_gold or (n.index, n.span) not in shown
    ]
    return tuple(sorted(examples, key=lambda example: (example.index, example.start)))
