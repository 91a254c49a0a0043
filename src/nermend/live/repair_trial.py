"""Trying repair and a type map on a prediction, for a report: held-out gain and label errors."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from nermend.analysis import Analysis, analyze
from nermend.audit import Suspect, find_suspects
from nermend.audit.decisions import sentence_places
from nermend.core import Document, Progress, Sentence, sentences_of
from nermend.core.display import Unit
from nermend.core.documents import Tokens, pair_sentences
from nermend.core.sampling import sample_for_repair, sentence_ranges
from nermend.formats.corpus import TypeMap
from nermend.inputs.checks import Rules, suggest_map, type_notes
from nermend.repair import Change, Fit, fit
from nermend.repair.fitting import FitOptions
from nermend.scoring import Counts, Level, Pair, score
from nermend.scoring.scores import score_pairs
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize
from nermend.taggers.hmm.tagger import LONGEST_LIST

_MOST_SUSPECTS = 1000


@dataclass(frozen=True, slots=True)
class RepairTrial:
    fit: Fit
    documents: tuple[int, ...]
    """The numbers of those that it was fitted and measured on."""
    remaining: Analysis
    """The errors that repair leaves in those documents."""
    sentences: Mapping[int, Sentence]
    """As repaired, by their index in the whole text. Empty if repair does not help."""
    changes: Mapping[int, Sequence[Change]]
    suspects: tuple[Suspect, ...]
    """The gold labels of those documents that are likeliest to be wrong."""
    audited: Sequence[Document]
    """The whole gold as the suspects count it. Further predictions may cut the page's otherwise."""

    @property
    def is_sample(self) -> bool:
        return len(self.documents) < len(self.audited)

    @property
    def note(self) -> str:
        return self.is_sample * (
            f"The text is long, so repair was tried on a random {len(self.documents):,} of its "
            f"{Unit.of(self.audited).counted(len(self.audited))}."
        )


def try_repair(
    alone: Pair, pairs: Sequence[Pair], progress: Progress, **options: Unpack[FitOptions]
) -> RepairTrial:
    """What ``repair fit --sample`` makes of the first prediction. All bear on the suspects.

    ``alone`` is the first as it is read without the others, which may cut the text differently.
    """
    chosen = sample_for_repair(alone.gold, alone.predicted, options["seed"])
    part = alone.select(chosen)
    fitted = fit(part.gold, part.predicted, scheme=part.scheme, progress=progress, **options)
    is_alike = alone.gold == pairs[0].gold
    outputs = [each.select(chosen).predicted for each in (pairs if is_alike else [alone])]
    return _place_trial(fitted, alone.gold, chosen, outputs, pairs[0].gold)


def try_repair_with_tagger(
    tagger: Tagger,
    untagged: Pair,
    tagged: Pair,
    nbest: ListSize,
    progress: Progress,
    **options: Unpack[FitOptions],
) -> RepairTrial:
    """What ``repair fit --tagger --sample`` does. ``tagged`` has lists of ``nbest`` candidates."""
    chosen = sample_for_repair(untagged.gold, untagged.predicted, options["seed"])
    gold, predicted = untagged.select(chosen).gold, tagged.predicted
    if nbest != LONGEST_LIST or len(gold) < len(predicted):
        predicted = tagger.tag(gold, nbest=LONGEST_LIST, progress=progress)
    fitted = fit(gold, predicted, tagger=tagger, progress=progress, **options)
    return _place_trial(fitted, untagged.gold, chosen, [predicted], tagged.gold)


def _place_trial(
    fitted: Fit,
    whole: Sequence[Document],
    chosen: Sequence[int],
    outputs: Sequence[Sequence[Document]],
    shown: Sequence[Document],
) -> RepairTrial:
    """Put a fit on some documents of ``whole`` on the sentences of ``shown`` that are cut alike."""
    gold, ranges = [whole[number] for number in chosen], list(sentence_ranges(whole))
    own = [index for number in chosen for index in ranges[number]]
    numbers = {key: index for index, key in enumerate(sentence_keys(shown))}
    keys = list(sentence_keys(whole))
    indices = {at: numbers[keys[index]] for at, index in enumerate(own) if keys[index] in numbers}
    repaired = list(sentences_of(fitted.repaired))
    sentences = {index: repaired[at] for at, index in indices.items() if fitted.helps}
    changes: dict[int, list[Change]] = defaultdict(list)
    for change in fitted.changes:
        if change.index in indices:
            changes[indices[change.index]].append(change)
    remaining = analyze(gold, fitted.repaired, language=fitted.repairer.language)
    first = find_suspects(gold, outputs, fitted)[:_MOST_SUSPECTS]
    where = sentence_places(whole)
    suspects = tuple(replace(s, index=own[s.index], place=where[own[s.index]]) for s in first)
    return RepairTrial(fitted, tuple(chosen), remaining, sentences, dict(changes), suspects, whole)


def sentence_keys(documents: Sequence[Document]) -> Iterator[tuple[int, Tokens]]:
    """Each sentence's tokens, after the number of characters before it that are not spaces."""
    start = 0
    for sentence in sentences_of(documents):
        yield start, sentence.tokens
        start += sum(map(len, "".join(sentence.tokens).split()))


@dataclass(frozen=True, slots=True)
class MapTrial:
    rules: Rules
    after: Counts
    """The first prediction's score with them."""


def note_types(
    pairs: Mapping[str, Pair], given: Rules | None, train_types: Collection[str]
) -> dict[str, Pair]:
    """Types that the gold lacks get a note, and are never refused, since repair learns them."""
    every = [both for pair in pairs.values() for both in pair_sentences(pair.gold, pair.predicted)]

    def add_notes(pair: Pair) -> Pair:
        by_type = score(pair.gold, pair.predicted).by_type
        notes = type_notes(by_type, every, type_map=given, train_types=train_types, refuses=False)
        return replace(pair, notes=(*pair.notes, *notes))

    return {name: add_notes(pair) for name, pair in pairs.items()}


def try_map(pairs: Sequence[Pair], train_types: Collection[str]) -> MapTrial:
    """One map applies to all the predictions, so it is suggested from all of them."""
    sentences = [pair_sentences(pair.gold, pair.predicted) for pair in pairs]
    rules = suggest_map((both for each in sentences for both in each), train_types=train_types)
    types = TypeMap(rules)
    mapped = ((truth, types.sentence(guess) if rules else guess) for truth, guess in sentences[0])
    return MapTrial(rules, score_pairs(mapped, level=Level.NAME, typed=True).overall)
