"""Sorting a prediction's errors into classes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from nermend.analysis.calibration import calibration
from nermend.analysis.causes import UNPLACED, by_cause, words_in
from nermend.analysis.classes import Example, Kind, Name, classify
from nermend.analysis.consistency import UNTAGGED, Inconsistency, inconsistencies
from nermend.analysis.summary import INCONSISTENT, Analysis, Group
from nermend.core import Document, sentences_of
from nermend.core.display import Unit
from nermend.core.text import paired
from nermend.languages import Language, language_of
from nermend.scoring import Counts, Level
from nermend.scoring.ceiling import ceiling
from nermend.scoring.counts import score_pairs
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
        shown: Collection[str] | None = None,
    ) -> Analysis:
        """Only the topics that are ``shown`` are sure to have all their examples."""
        pairs = paired(gold, predicted)
        scores = score_pairs(pairs, level=Level.NAME, typed=True)
        agreeing = {f"{label}:{label}": e.correct for label, e in scores.by_type.items()}
        needs_all = shown is None or not {Kind.CORRECT, *agreeing}.isdisjoint(shown)
        names = [
            name
            for at, (truth, guess) in enumerate(pairs, first_sentence)
            if needs_all or truth.names != guess.names
            for name in classify(at, truth, guess)
            if needs_all or name.kind is not Kind.CORRECT
        ]
        by_kind = {kind: [name for name in names if name.kind is kind] for kind in Kind}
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
        by_familiarity, familiar = self._by_familiarity(wrong, gold)
        members = {
            **causes,
            **by_type,
            **{f"{wanted}:{given}": each for (wanted, given), each in cells.items()},
            **by_familiarity,
            **{kind.value: each for kind, each in by_kind.items()},
        }
        members = {topic: _listed(each) for topic, each in members.items()}
        topics = {
            t: _examples(e if shown is None or t in shown else ()) for t, e in members.items()
        }
        topics[INCONSISTENT] = tuple(example for item in inconsistent for example in item.examples)
        unplaced = [label for _, guess in pairs for _, label in guess.unplaced]
        invented = Counts(predicted=len(unplaced))
        classes = {kind: _counts(each) for kind, each in by_kind.items()}
        classes[Kind.SPURIOUS] += invented
        classes[Kind.CORRECT] = Counts(*[scores.overall.correct] * 3)
        confusion = Counter({cell: len(each) for cell, each in cells.items()})
        confusion |= Counter({(label, label): e.correct for label, e in scores.by_type.items()})
        totals = Counter({topic: len(each) for topic, each in (topics | members).items()})
        totals[INCONSISTENT] = len(topics[INCONSISTENT])
        for topic, count in (agreeing | {Kind.CORRECT.value: scores.overall.correct}).items():
            if count:
                topics.setdefault(topic, ())
                totals[topic] = count
        confusion.update((UNTAGGED, label) for label in unplaced)
        return Analysis(
            score=scores,
            classes={k: Group.of(v, scores.overall) for k, v in classes.items()},
            identification=score_pairs(pairs, level=Level.NAME, typed=False).overall,
            confusion=dict(sorted(confusion.items())),
            familiarity={k: Group.of(v, scores.overall) for k, v in familiar.items()},
            inconsistent=tuple(inconsistent),
            topics=topics,
            ceiling=ceiling(gold, predicted),
            calibration=calibration(gold, predicted),
            causes={cause: _counts(each) for cause, each in causes.items()}
            | ({UNPLACED: invented} if unplaced else {}),
            totals=totals,
            inconsistent_strings=len(inconsistent),
            unit=Unit.of(gold),
        )

    def _by_familiarity(
        self, wrong: Iterable[Name], gold: Sequence[Document]
    ) -> tuple[dict[str, list[Name]], dict[str, Counts]]:
        """The wrong names of each kind, and its score."""
        if not self._is_trained:
            return {}, {}
        known, groups = self._names, {key: list[Name]() for key in FAMILIARITIES}
        for name in wrong:
            groups[known.of(name.sentence.words(name.span), name.span.label)].append(name)
        sizes = Counter(known.of(s.words(e), e.label) for s in sentences_of(gold) for e in s.names)
        errors = {key: _counts(each) for key, each in groups.items()}
        return groups, {k: v + Counts(*[sizes[k] - v.gold] * 3) for k, v in errors.items()}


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


def _listed(names: Sequence[Name]) -> list[Name]:
    """Each gold name, and each predicted name that those do not show."""
    shown = {(name.index, span) for name in names if name.is_gold for span in name.others}
    return [name for name in names if name.is_gold or (name.index, name.span) not in shown]


def _examples(names: Sequence[Name]) -> tuple[Example, ...]:
    found = (
        Example(n.index, n.sentence, n.span.start, n.span.end, n.gold, n.predicted) for n in names
    )
    return tuple(sorted(found, key=lambda example: (example.index, example.start)))
