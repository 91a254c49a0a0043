"""Running a tagger on each entity alone, on its context alone, and with other entities there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

from nermend.core import Document, InputError, Progress, Sentence, Span, sentences_of, silent
from nermend.core.counts import Interval
from nermend.core.display import counted
from nermend.core.documents import Tokens, labels_of, pair_sentences
from nermend.core.phrases import SeenEntities
from nermend.explain.cases import (
    NO_ENTITY,
    Case,
    SpanPrediction,
    Swap,
    entity_cases,
    sample_sentences,
    token_cases,
)
from nermend.explain.replacements import Replacements
from nermend.explain.result import CaseTotals, Explanation, bootstrap_intervals, is_settled
from nermend.explain.shortcuts import giveaways, honorific_share, seen_share, sports_share
from nermend.explain.token_measures import mean_gauges
from nermend.inputs.checks import Rules, type_notes
from nermend.scoring import score
from nermend.taggers import Tagger
from nermend.taggers.perturbations import REACH, mask_token, replace_tokens, tag_altered
from nermend.taggers.text import expect_types, text_tagger_of

_MAX_SWAPS = 100
_BUDGET, _HIGHEST_BUDGET = 3.5, 9
"""By default the tagger reads at most this many times the text, if fewer swaps can help. The second
is for the sample that ``limit`` takes, and for a diagnosis that the swaps leave in doubt."""
_FRAME = 2
"""What a text costs besides its tokens."""
_FEWEST_SWAPPED, _LEAST_FOR_SWAPS = 40, 0.15
_CONTEXT_BUDGET, _SHORTEST_REACH = 5, 8
_NEARLY_ALL = 0.9


def explain(
    tagger: Tagger,
    gold: Sequence[Document],
    *,
    train: Sequence[Document] | None = None,
    predicted: Sequence[Document] | None = None,
    swaps: int | None = None,
    all_tokens: bool = False,
    limit: int | None = None,
    inside: bool = False,
    seed: int = 0,
    type_map: Rules | None = None,
    progress: Progress = silent,
) -> Explanation:
    """Find whether a tagger reads each entity or its context.

    ``train`` is its training text, and ``predicted`` its output on ``gold`` if that is at hand.
    ``type_map`` is any map that was applied to them, which a suggested one builds on.
    """
    check_choices(swaps, all_tokens, limit)
    sentences, rng = list(sentences_of(gold)), Random(seed)
    entities = [span for sentence in sentences for span in sentence.spans]
    if not entities:
        raise InputError("the gold has no names to explain", "Give a file with the right tags")
    expect_types(tagger, gold)
    if inside:
        tagger.gauges([next(s.tokens for s in sentences if s.tokens)], lambda done: None)
    sample = sample_sentences(sentences, limit, rng)
    chosen = [Document(tuple(sentences[index] for index in sample))]
    tagged = _tag_sample(tagger, gold, predicted, list(sample), progress)
    output = [Document(tuple(tagged))]
    notes = tagger.notes(output) + type_notes(
        score(chosen, output).by_type,
        pair_sentences(chosen, output),
        type_map=type_map,
        gold_types=labels_of(gold),
        train_types=labels_of(train or ()),
    )

    if any(sentence.unplaced for sentence in tagged):
        notes.append("An unplaced entity has no place to probe, so these scores leave it out.")

    training = None if train is None else SeenEntities(train, by_token=all_tokens)
    cases = [
        _with_familiarity(case, training)
        for (index, reach), guess in zip(sample.items(), tagged, strict=True)
        for case in (token_cases if all_tokens else entity_cases)(index, sentences[index], guess)
        if case.start < reach
    ]
    if reader := text_tagger_of(tagger):
        swapping_times = 0 if all_tokens else 1 if swaps is None else swaps
        most = 3 * len(cases) + (2 + 2 * swapping_times) * sum(bool(c.label) for c in cases)
        if not tagger.reads_documents:  # a repairer asks more of its own
            reader.calls.announce(f"will get at most {counted(most, 'probe')}, in several rounds")
    answers = {} if tagger.reads_documents else {s.tokens: s.spans for s in tagged}
    prober = _Prober(
        tagger, answers, all_tokens, REACH if all_tokens else _choose_reach(cases, tagged), progress
    )
    cases = _run_probes(cases, prober)
    invented: tuple[str, ...] = ()
    swap_bounds: dict[str, Interval] = {}
    if not all_tokens and swaps != 0:
        replacements = Replacements(sentences, cases, training, rng)
        if swaps:
            cases = _run_swaps(cases, range(len(cases)), swaps, replacements, prober)
        else:
            order = _shuffle_entities(cases, rng)
            most = _count_affordable(cases, order, tagged, _HIGHEST_BUDGET, prober)
            size = most if limit else _count_affordable(cases, order, tagged, _BUDGET, prober)
            cases = _run_swaps(cases, order[:size], 1, replacements, prober)
            while size < most and not is_settled(cases):
                done, size = size, min(2 * size, most)
                cases = _run_swaps(cases, order[done:size], 1, replacements, prober)
            if size < sum(cases[at].is_right for at in order):
                swap_bounds = CaseTotals.of(cases).swaps.intervals()
        invented = tuple(
            sorted({c.label for c in cases if c.swaps and not replacements.are_real(c.label)})
        )

    shares = {"honorifics": honorific_share(gold), "sports": sports_share(gold)}
    return Explanation(
        tuple(cases),
        "token" if all_tokens else "name",
        sum(span.end - span.start for span in entities) if all_tokens else len(entities),
        {} if limit is None else bootstrap_intervals(cases, seed),
        invented,
        shares if train is None else shares | {"seen": seen_share(gold, train)},
        giveaways(gold),
        mean_gauges(tagger, chosen, output, progress=progress) if inside else {},
        tuple(notes),
        swap_bounds,
    )


def check_choices(swaps: int | None, all_tokens: bool, limit: int | None) -> None:
    if swaps is not None and not 0 <= swaps <= _MAX_SWAPS:
        raise InputError(f"--swaps {swaps} is out of range", f"Give 0 to {_MAX_SWAPS}")
    if swaps and all_tokens:
        raise InputError("--all-tokens hides words, and swaps no names", "Leave out --swaps")
    if limit is not None and limit < 1:
        raise InputError(f"--limit {limit} is out of range", "Give 1 or more")


class Probe(NamedTuple):
    tokens: Tokens
    start: int
    end: int
    line: int | None
    is_hidden: bool = False


def _isolate_entity(case: Case) -> Probe:
    return Probe(case.words, 0, len(case.words), case.sentence.line)


def _swap_entity(case: Case, words: Tokens, reach: int) -> Probe:
    tokens, start = replace_tokens(case.sentence.tokens, case.start, case.end, words, reach)
    return Probe(tokens, start, start + len(words), case.sentence.line)


def _mask_entity(case: Case, token: str, reach: int) -> Probe:
    """Each token is replaced, so a tagger that ignores the words answers as it did before."""
    blanks = (mask_token(token, case.sentence.tokens),) * len(case.words)
    return _swap_entity(case, blanks, reach)._replace(is_hidden=True)


def _narrow_context(probe: Probe, before: int, after: int) -> Probe:
    """With only so many words of context on each side."""
    cut = max(0, probe.start - before)
    tokens = probe.tokens[cut : probe.end + after]
    return probe._replace(tokens=tokens, start=probe.start - cut, end=probe.end - cut)


@dataclass
class _Prober:
    """Asks a tagger about altered sentences: in batches, and never twice."""

    tagger: Tagger
    answers: dict[Tokens, tuple[Span, ...]]
    by_token: bool
    reach: int
    """How many tokens a probe keeps on each side."""
    progress: Progress

    def read(self, step: str, probes: Iterable[Probe]) -> list[SpanPrediction]:
        probes = list(probes)
        lines = {probe.tokens: probe.line for probe in probes if probe.tokens not in self.answers}
        found = tag_altered(self.tagger, lines, 1, step, self.progress)
        self.answers.update((tokens, answer.spans) for tokens, answer in found)
        return [self._prediction_for(probe) for probe in probes]

    def _prediction_for(self, probe: Probe) -> SpanPrediction:
        spans = self.answers[probe.tokens]
        if probe.is_hidden:
            spans = _rejoin(spans, probe.start, probe.end)
        prediction = SpanPrediction.of(spans, probe.start, probe.end)
        return prediction._replace(fits=True) if self.by_token else prediction


def _rejoin(spans: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    """Nothing shows how many entities the masks hide, so neighbours of one type are joined."""
    joined: list[Span] = []
    for span in spans:
        last = joined[-1] if joined and start < span.start < end else None
        if last and (last.end, last.label) == (span.start, span.label):
            joined[-1] = Span(last.start, span.end, span.label)
        else:
            joined.append(span)
    return tuple(joined)


def _tag_sample(
    tagger: Tagger,
    gold: Sequence[Document],
    predicted: Sequence[Document] | None,
    indices: Sequence[int],
    progress: Progress,
) -> list[Sentence]:
    """The tagger's own output for these sentences."""
    if predicted is None and tagger.reads_documents:
        predicted = tagger.tag(gold, progress=progress)
    sentences = [guess for _, guess in pair_sentences(gold, predicted or gold)]
    wanted = [sentences[index] for index in indices]
    if predicted is not None:
        return wanted
    distinct = {sentence.tokens: sentence for sentence in wanted}
    (tagged,) = tagger.tag([Document(tuple(distinct.values()))], progress=progress)
    answers = dict(zip(distinct, tagged.sentences, strict=True))
    return [answers[sentence.tokens] for sentence in wanted]


def _with_familiarity(case: Case, training: SeenEntities | None) -> Case:
    if training is None or not (label := case.label or case.full.label):
        return case
    return replace(case, familiarity=training.of(case.words, label))


def _choose_reach(cases: Sequence[Case], text: Sequence[Sentence]) -> int:
    """Each entity needs a copy of its sentence, so a very long one must be cut shorter."""
    size, reach = sum(len(sentence.tokens) for sentence in text), REACH
    while reach > _SHORTEST_REACH:
        if (
            sum(len(_swap_entity(c, c.words, reach).tokens) for c in cases)
            <= _CONTEXT_BUDGET * size
        ):
            break
        reach //= 2
    return reach


def _find_forced_types(cases: Sequence[Case], found: Sequence[SpanPrediction]) -> set[str]:
    """The types that these probes give to nearly every entity of another type too."""
    forced = set()
    for label in {prediction.label for prediction in found} - {NO_ENTITY}:
        pairs = zip(cases, found, strict=True)
        others = [
            each.label == label for case, each in pairs if case.label not in (label, NO_ENTITY)
        ]
        if others and sum(others) >= _NEARLY_ALL * len(others):
            forced.add(label)
    return forced


def _run_probes(cases: Sequence[Case], prober: _Prober) -> list[Case]:
    words = prober.read("Tagging each word alone", map(_isolate_entity, cases))
    probes = [_mask_entity(case, prober.tagger.hidden, prober.reach) for case in cases]
    contexts = prober.read("Tagging each context alone", probes)
    # A word alone still stands at a sentence's edges. Blanks show if that is what gave its type.
    blanks = prober.read("Tagging blanks", (_narrow_context(probe, 0, 0) for probe in probes))
    forced = _find_forced_types(cases, words)
    probed = [
        replace(
            case,
            word=word,
            context=context,
            is_forced=case.label in forced and blank.is_a(case.label),
        )
        for case, word, context, blank in zip(cases, words, contexts, blanks, strict=True)
    ]
    enough = [at for at, case in enumerate(probed) if case.label and case.context_suffices]
    sides = (_narrow_context(probes[at], *side) for at in enough for side in ((1, 0), (0, 1)))
    found = prober.read("Tagging the nearest words", sides)
    by_side = found[::2], found[1::2]
    edges = [forced & _find_forced_types([cases[at] for at in enough], side) for side in by_side]
    for at, *pair in zip(enough, *by_side, strict=True):
        label = cases[at].label
        before, after = (r.is_a(label) and label not in e for r, e in zip(pair, edges, strict=True))
        probed[at] = replace(probed[at], before_suffices=before, after_suffices=after)
    return probed


def _shuffle_entities(cases: Sequence[Case], rng: Random) -> list[int]:
    """The entities. Those that the tagger has right come first, as only their swaps are counted."""
    order = [at for at, case in enumerate(cases) if case.label]
    rng.shuffle(order)
    return sorted(order, key=lambda at: not cases[at].is_right)


def _count_affordable(
    cases: Sequence[Case],
    order: Sequence[int],
    text: Sequence[Sentence],
    budget: float,
    prober: _Prober,
) -> int:
    """How many of these entities can be swapped."""
    size = sum(len(tokens) + _FRAME for tokens in {sentence.tokens for sentence in text})
    spent = sum(len(tokens) + _FRAME for tokens in prober.answers)
    left = max(budget * size - spent, _LEAST_FOR_SWAPS * size)
    for taken, at in enumerate(order):
        left -= 2 * (len(_swap_entity(cases[at], cases[at].words, prober.reach).tokens) + _FRAME)
        if left < 0 and taken >= _FEWEST_SWAPPED:
            return taken
    return len(order)


def _run_swaps(
    cases: Sequence[Case],
    chosen: Sequence[int],
    times: int,
    replacements: Replacements,
    prober: _Prober,
) -> list[Case]:
    entities = {
        at: replacements.for_case(cases[at], times) for at in sorted(chosen) if cases[at].label
    }
    probes = (
        _swap_entity(cases[at], words, prober.reach)
        for at, each in entities.items()
        for words, _ in each
    )
    found = iter(prober.read("Tagging with other names", probes))
    return [
        replace(case, swaps=tuple(Swap(*entity, next(found)) for entity in entities[at]))
        if at in entities
        else case
        for at, case in enumerate(cases)
    ]
