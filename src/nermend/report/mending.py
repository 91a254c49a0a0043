"""Cross-validating repair for a report: on the whole text, or on a sample of a long one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nermend.analysis import Analysis, analyze
from nermend.audit import Suspect, suspects_of
from nermend.core import Document, Progress, Sentence, sentences_of
from nermend.core.display import counted
from nermend.core.text import sizes_of
from nermend.languages import Language
from nermend.repair import Change, Fit, fit
from nermend.report.sampling import sample_of, sentence_ranges
from nermend.scoring import Pair

MOST_NAMES, MOST_TOKENS = 10_000, 250_000
"""Fitting takes time and memory in step with the text, and this much measures a gain closely."""
_MOST_SUSPECTS = 10


@dataclass(frozen=True, slots=True)
class Mending:
    fit: Fit
    documents: tuple[int, ...]
    """The numbers of those that it was fitted and measured on."""
    total: int
    """How many the text has."""
    remaining: Analysis
    """The errors that repair leaves in those documents."""
    sentences: Mapping[int, Sentence]
    """As repaired, by their index in the whole text. Empty if repair does not help."""
    changes: Mapping[int, Sequence[Change]]
    suspects: tuple[Suspect, ...]
    """The gold labels of those documents that are likeliest to be wrong."""

    @property
    def is_sample(self) -> bool:
        return len(self.documents) < self.total

    @property
    def note(self) -> str:
        return self.is_sample * (
            f"The text is long, so repair was tried on a random {len(self.documents):,} of its "
            f"{counted(self.total, 'document')}."
        )


def mend(
    pairs: Sequence[Pair],
    train: Sequence[Document] | None,
    language: Language,
    seed: int,
    progress: Progress,
) -> Mending:
    """The first prediction is repaired. All of them bear on the suspects."""
    pair = pairs[0]

    def share_of(number: int) -> float:
        sides = [sizes_of([side[number]]) for side in (pair.gold, pair.predicted)]
        return max(sides[0]["tokens"] / MOST_TOKENS, *(s["names"] / MOST_NAMES for s in sides))

    total = len(pair.gold)
    # However long a document is, it must not end a sample that has hardly begun.
    chosen = sample_of(total, lambda number: min(0.5, share_of(number)), seed)
    gold, predicted = ([side[n] for n in chosen] for side in (pair.gold, pair.predicted))
    fitted = fit(
        gold,
        predicted,
        train=train,
        language=language,
        scheme=pair.scheme,
        seed=seed,
        progress=progress,
    )
    ranges = list(sentence_ranges(pair.gold))
    indices = [index for number in chosen for index in ranges[number]]
    repaired = zip(indices, sentences_of(fitted.repaired), strict=True)
    changes: dict[int, list[Change]] = defaultdict(list)
    for change in fitted.changes:
        changes[indices[change.index]].append(change)
    remaining = analyze(gold, fitted.repaired, language=language)
    sentences = dict(repaired) if fitted.helps else {}
    outputs = [[each.predicted[number] for number in chosen] for each in pairs]
    first = suspects_of(gold, outputs, fitted)[:_MOST_SUSPECTS]
    suspects = tuple(replace(each, index=indices[each.index]) for each in first)
    return Mending(fitted, tuple(chosen), total, remaining, sentences, dict(changes), suspects)
