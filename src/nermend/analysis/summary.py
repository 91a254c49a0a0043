"""The whole analysis of a prediction. Each figure has a topic that lists its examples."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nermend.analysis.causes import by_cause
from nermend.analysis.classes import Example, Kind, Name, classify, gain_if_mended
from nermend.analysis.consistency import UNTAGGED, Inconsistency, inconsistencies
from nermend.core import Document, InputError, sentences_of
from nermend.core.errors import quoted
from nermend.core.text import Tokens, paired
from nermend.languages import Language, language_of
from nermend.scoring import Counts, Score, score
from nermend.scoring.ceiling import ceiling
from nermend.scoring.counts import ratio

ERROR_KINDS = (Kind.WRONG_TYPE, Kind.BOUNDARY, Kind.MISSING, Kind.SPURIOUS)

TITLES = {
    "correct": "Correct",
    "wrong_type": "Wrong type",
    "boundary": "Boundary",
    "missing": "Missing",
    "spurious": "Spurious",
    "seen": "Seen",
    "seen_other_type": "Seen as another type",
    "unseen": "Unseen",
}
MEANINGS = {
    "correct": "right boundaries and type",
    "wrong_type": "right boundaries, wrong type",
    "boundary": "overlaps a name, with other boundaries",
    "missing": "a gold name that nothing overlaps",
    "spurious": "a predicted name that overlaps no gold name",
    "seen": "a name in training, with this type",
    "seen_other_type": "a name in training, but never with this type",
    "unseen": "never a name in training",
}


@dataclass(frozen=True, slots=True)
class Group:
    """A share of the gold and predicted names, and the F1 that mending its errors would gain."""

    counts: Counts
    gain: float


@dataclass(frozen=True, slots=True)
class Analysis:
    score: Score
    classes: Mapping[Kind, Group]
    identification: Counts
    """The score with types ignored."""
    confusion: Mapping[tuple[str, str], int]
    """Names by gold and predicted type: same boundaries, or "O" for missing and spurious ones."""
    familiarity: Mapping[str, Group]
    """Names seen and unseen in training; empty without training text."""
    inconsistent: tuple[Inconsistency, ...] = field(repr=False)
    topics: Mapping[str, tuple[Example, ...]] = field(repr=False)
    ceiling: Mapping[int, Counts]
    """The score of each sentence's best among its first N candidates; empty without lists."""
    causes: Mapping[str, Counts]
    """How many missing (gold) and spurious (predicted) names each cause explains."""

    @property
    def errors(self) -> dict[str, int]:
        counts = {kind: group.counts for kind, group in self.classes.items()}
        return {
            "correct": counts[Kind.CORRECT].gold,
            "wrong_type": counts[Kind.WRONG_TYPE].gold,
            "missing": counts[Kind.MISSING].gold,
            "spurious": counts[Kind.SPURIOUS].predicted,
            "boundary_gold": counts[Kind.BOUNDARY].gold,
            "boundary_predicted": counts[Kind.BOUNDARY].predicted,
        }

    @property
    def classification_accuracy(self) -> float:
        """Of the names with the right boundaries, the share with the right type."""
        return ratio(self.score.overall.correct, self.identification.correct)

    @property
    def by_cost(self) -> list[tuple[Kind, Group]]:
        """The error classes, costliest first."""
        return sorted(((k, self.classes[k]) for k in ERROR_KINDS), key=lambda item: -item[1].gain)

    @property
    def mistaken_types(self) -> list[tuple[tuple[str, str], int]]:
        """The cells of the confusion that are errors, commonest first."""
        cells = ((cell, count) for cell, count in self.confusion.items() if cell[0] != cell[1])
        return sorted(cells, key=lambda item: -item[1])

    def examples(self, topic: str) -> tuple[Example, ...]:
        """The places behind a figure, in the order of the text."""
        labels = {*self.score.by_type, UNTAGGED}
        if topic not in self.topics:
            if any(topic.removeprefix(f"{gold}:") in labels for gold in labels):
                return ()  # two types that were never confused
            raise InputError(
                f"there is no topic {quoted(topic)}",
                f"Choose {', '.join(Kind)}, inconsistent, a cause, one of the types, two types as "
                "GOLD:PREDICTED, or (with --train) seen, seen_other_type or unseen",
            )
        return self.topics[topic]

    def _repr_html_(self) -> str:
        from nermend.analysis.tables import analysis_html

        return analysis_html(self)

    def to_dict(self) -> dict[str, Any]:
        confusion: dict[str, dict[str, int]] = defaultdict(dict)
        for (gold, predicted), count in self.confusion.items():
            confusion[gold][predicted] = count
        return {
            **self.score.to_dict(),
            "errors": self.errors,
            "gain_if_mended": {kind.value: group.gain for kind, group in self.by_cost},
            "identification": self.identification.to_dict(),
            "classification_accuracy": self.classification_accuracy,
            "confusion": dict(confusion),
            "causes": {
                cause: {"missing": counts.gold, "spurious": counts.predicted}
                for cause, counts in self.causes.items()
            },
            "ceiling": [{"n": n, **counts.to_dict()} for n, counts in self.ceiling.items()],
            "familiarity": {
                key: {**group.counts.to_dict(), "gain_if_mended": group.gain}
                for key, group in self.familiarity.items()
            },
            "inconsistent": [
                {
                    "document": item.document,
                    "text": item.text,
                    "predicted": item.predicted,
                    "gold": item.gold,
                    "lines": [example.line for example in item.examples],
                }
                for item in self.inconsistent
            ],
        }


def analyze(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    *,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
) -> Analysis:
    """Sort a prediction's errors into classes. ``train`` is the tagger's training text."""
    pairs = paired(gold, predicted)
    scores = score(gold, predicted)
    names = [name for index, pair in enumerate(pairs) for name in classify(index, *pair)]
    by_kind = {kind: [name for name in names if name.kind is kind] for kind in Kind}
    by_familiarity = {} if train is None else _by_familiarity(names, train)
    cells: dict[tuple[str, str], list[Name]] = defaultdict(list)
    for name in names:
        if name.kind is Kind.SPURIOUS:
            cells[UNTAGGED, name.span.label].append(name)
        elif name.is_gold and name.kind is not Kind.BOUNDARY:
            cells[name.span.label, name.others[0].label if name.others else UNTAGGED].append(name)

    inconsistent: list[Inconsistency] = []
    start = 0
    for number, document in enumerate(gold):
        end = start + len(document.sentences)
        inconsistent += inconsistencies(number, start, pairs[start:end])
        start = end
    inconsistent.sort(key=lambda item: -item.errors)

    wrong = [name for name in names if name.kind is not Kind.CORRECT]
    by_type: dict[str, list[Name]] = {label: [] for label in scores.by_type}
    for name in wrong:
        by_type[name.span.label].append(name)
    causes = by_cause(wrong, Language(language) if language else language_of(gold), train)
    topics = {
        **causes,
        **by_type,
        **{f"{wanted}:{given}": members for (wanted, given), members in cells.items()},
        **{
            key: [name for name in members if name.kind is not Kind.CORRECT]
            for key, members in by_familiarity.items()
        },
        **{kind.value: members for kind, members in by_kind.items()},
    }
    return Analysis(
        score=scores,
        classes={kind: _group(members, scores) for kind, members in by_kind.items()},
        identification=score(gold, predicted, typed=False).overall,
        confusion={cell: len(members) for cell, members in sorted(cells.items())},
        familiarity={key: _group(members, scores) for key, members in by_familiarity.items()},
        inconsistent=tuple(inconsistent),
        topics={
            **{topic: _examples(members) for topic, members in topics.items()},
            "inconsistent": tuple(example for item in inconsistent for example in item.examples),
        },
        ceiling=ceiling(gold, predicted),
        causes={cause: _group(members, scores).counts for cause, members in causes.items()},
    )


def _group(names: Sequence[Name], scores: Score) -> Group:
    sides = Counter(name.is_gold for name in names)
    correct = sum(name.is_gold and name.kind is Kind.CORRECT for name in names)
    return Group(Counts(sides[True], sides[False], correct), gain_if_mended(names, scores.overall))


def _by_familiarity(names: Sequence[Name], train: Sequence[Document]) -> dict[str, list[Name]]:
    known: dict[Tokens, set[str]] = defaultdict(set)
    for sentence in sentences_of(train):
        for span in sentence.spans:
            known[sentence.words(span)].add(span.label)
    groups: dict[str, list[Name]] = {"seen": [], "seen_other_type": [], "unseen": []}
    for name in names:
        labels = known.get(name.sentence.words(name.span))
        key = "unseen" if not labels else "seen" if name.span.label in labels else "seen_other_type"
        groups[key].append(name)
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
