"""Running a tagger on each name alone, on its sentence without it, and on other names there."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.display import counted
from nermend.core.text import labels_of, paired
from nermend.explain.cases import NO_NAME, Case, Reading, Swap
from nermend.explain.corpus import honorific_share, seen_share, sports_share
from nermend.explain.donors import Donors
from nermend.explain.findings import is_settled
from nermend.explain.giveaways import giveaways
from nermend.explain.places import name_cases, sample_of, token_cases
from nermend.explain.probing import Prober, alone, hidden, narrowed, swapped
from nermend.explain.result import Explanation
from nermend.explain.tallies import Interval, Tally, intervals
from nermend.explain.tokens import mean_gauges
from nermend.scoring import score
from nermend.scoring.familiarity import Familiarity
from nermend.scoring.type_maps import Rules
from nermend.scoring.type_notes import type_notes
from nermend.taggers import Tagger
from nermend.taggers.base import REACH
from nermend.taggers.gold import expect_types

MAX_SWAPS = 100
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
    """Find whether a tagger reads each name or its context.

    ``train`` is its training text, and ``predicted`` its output on ``gold`` if that is at hand.
    ``type_map`` is any map that was applied to them, which a suggested one builds on.
    """
    check_choices(swaps, all_tokens, limit)
    sentences, rng = list(sentences_of(gold)), Random(seed)
    names = [span for sentence in sentences for span in sentence.spans]
    if not names:
        raise InputError("the gold has no names to explain", "Give a file with the right tags")
    expect_types(tagger, gold)
    if inside:
        tagger.gauges([next(s.tokens for s in sentences if s.tokens)], lambda done: None)
    sample = sample_of(sentences, limit, rng)
    chosen = [Document(tuple(sentences[index] for index in sample))]
    tagged = _tagged(tagger, gold, predicted, list(sample), progress)
    output = [Document(tuple(tagged))]
    notes = tagger.notes(output) + type_notes(
        score(chosen, output).by_type,
        paired(chosen, output),
        type_map=type_map,
        gold_types=labels_of(gold),
        train_types=labels_of(train or ()),
    )

    if any(sentence.unplaced for sentence in tagged):
        notes.append("An unplaced entity has no place to probe, so these scores leave it out.")

    training = None if train is None else Familiarity(train, by_token=all_tokens)
    cases = [
        _with_familiarity(case, training)
        for (index, reach), guess in zip(sample.items(), tagged, strict=True)
        for case in (token_cases if all_tokens else name_cases)(index, sentences[index], guess)
        if case.start < reach
    ]
    if reader := tagger.text_tagger:
        swapping_times = 0 if all_tokens else 1 if swaps is None else swaps
        most = 3 * len(cases) + (2 + 2 * swapping_times) * sum(bool(c.label) for c in cases)
        if not tagger.reads_documents:  # a repairer asks more of its own
            reader.calls.announce(f"will get at most {counted(most, 'probe')}, in several rounds")
    answers = {} if tagger.reads_documents else {s.tokens: s.spans for s in tagged}
    prober = Prober(
        tagger, answers, all_tokens, REACH if all_tokens else _reach(cases, tagged), progress
    )
    cases = _probed(cases, prober)
    invented: tuple[str, ...] = ()
    swap_bounds: dict[str, Interval] = {}
    if not all_tokens and swaps != 0:
        donors = Donors(sentences, cases, training, rng)
        if swaps:
            cases = _swapped(cases, range(len(cases)), swaps, donors, prober)
        else:
            order = _shuffled(cases, rng)
            most = _affordable(cases, order, tagged, _HIGHEST_BUDGET, prober)
            size = most if limit else _affordable(cases, order, tagged, _BUDGET, prober)
            cases = _swapped(cases, order[:size], 1, donors, prober)
            while size < most and not is_settled(cases):
                done, size = size, min(2 * size, most)
                cases = _swapped(cases, order[done:size], 1, donors, prober)
            if size < sum(cases[at].is_right for at in order):
                swap_bounds = Tally.of(cases).swaps.intervals()
        invented = tuple(
            sorted({c.label for c in cases if c.swaps and not donors.are_real(c.label)})
        )

    shares = {"honorifics": honorific_share(gold), "sports": sports_share(gold)}
    return Explanation(
        tuple(cases),
        "token" if all_tokens else "name",
        sum(span.end - span.start for span in names) if all_tokens else len(names),
        {} if limit is None else intervals(cases, seed),
        invented,
        shares if train is None else shares | {"seen": seen_share(gold, train)},
        giveaways(gold),
        mean_gauges(tagger, chosen, output, progress=progress) if inside else {},
        tuple(notes),
        swap_bounds,
    )


def check_choices(swaps: int | None, all_tokens: bool, limit: int | None) -> None:
    if swaps is not None and not 0 <= swaps <= MAX_SWAPS:
        raise InputError(f"--swaps {swaps} is out of range", f"Give 0 to {MAX_SWAPS}")
    if swaps and all_tokens:
        raise InputError("--all-tokens hides words, and swaps no names", "Leave out --swaps")
    if limit is not None and limit < 1:
        raise InputError(f"--limit {limit} is out of range", "Give 1 or more")


def _tagged(
    tagger: Tagger,
    gold: Sequence[Document],
    predicted: Sequence[Document] | None,
    indices: Sequence[int],
    progress: Progress,
) -> list[Sentence]:
    """The tagger's own reading of these sentences."""
    if predicted is None and tagger.reads_documents:
        predicted = tagger.tag(gold, progress=progress)
    sentences = [guess for _, guess in paired(gold, predicted or gold)]
    wanted = [sentences[index] for index in indices]
    if predicted is not None:
        return wanted
    distinct = {sentence.tokens: sentence for sentence in wanted}
    (tagged,) = tagger.tag([Document(tuple(distinct.values()))], progress=progress)
    answers = dict(zip(distinct, tagged.sentences, strict=True))
    return [answers[sentence.tokens] for sentence in wanted]


def _with_familiarity(case: Case, training: Familiarity | None) -> Case:
    if training is None or not (label := case.label or case.full.label):
        return case
    return replace(case, familiarity=training.of(case.words, label))


def _reach(cases: Sequence[Case], text: Sequence[Sentence]) -> int:
    """Each name needs a copy of its sentence, so a very long one must be cut shorter."""
    size, reach = sum(len(sentence.tokens) for sentence in text), REACH
    while reach > _SHORTEST_REACH:
        if sum(len(swapped(c, c.words, reach).tokens) for c in cases) <= _CONTEXT_BUDGET * size:
            break
        reach //= 2
    return reach


def _forced(cases: Sequence[Case], readings: Sequence[Reading]) -> set[str]:
    """The types that these probes give to nearly every name of another type too."""
    forced = set()
    for label in {reading.label for reading in readings} - {NO_NAME}:
        pairs = zip(cases, readings, strict=True)
        others = [each.label == label for case, each in pairs if case.label not in (label, NO_NAME)]
        if others and sum(others) >= _NEARLY_ALL * len(others):
            forced.add(label)
    return forced


def _probed(cases: Sequence[Case], prober: Prober) -> list[Case]:
    words = prober.read("Tagging each word alone", map(alone, cases))
    probes = [hidden(case, prober.tagger.hidden, prober.reach) for case in cases]
    contexts = prober.read("Tagging each context alone", probes)
    # A word alone still stands at a sentence's edges. Blanks show if that is what gave its type.
    blanks = prober.read("Tagging blanks", (narrowed(probe, 0, 0) for probe in probes))
    forced = _forced(cases, words)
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
    sides = (narrowed(probes[at], *side) for at in enough for side in ((1, 0), (0, 1)))
    readings = prober.read("Tagging the nearest words", sides)
    by_side = readings[::2], readings[1::2]
    edges = [forced & _forced([cases[at] for at in enough], side) for side in by_side]
    for at, *pair in zip(enough, *by_side, strict=True):
        label = cases[at].label
        before, after = (r.is_a(label) and label not in e for r, e in zip(pair, edges, strict=True))
        probed[at] = replace(probed[at], before_suffices=before, after_suffices=after)
    return probed


def _shuffled(cases: Sequence[Case], rng: Random) -> list[int]:
    """The names. Those that the tagger has right come first, as only their swaps are counted."""
    order = [at for at, case in enumerate(cases) if case.label]
    rng.shuffle(order)
    return sorted(order, key=lambda at: not cases[at].is_right)


def _affordable(
    cases: Sequence[Case],
    order: Sequence[int],
    text: Sequence[Sentence],
    budget: float,
    prober: Prober,
) -> int:
    """How many of these names can be swapped."""
    size = sum(len(tokens) + _FRAME for tokens in {sentence.tokens for sentence in text})
    spent = sum(len(tokens) + _FRAME for tokens in prober.answers)
    left = max(budget * size - spent, _LEAST_FOR_SWAPS * size)
    for taken, at in enumerate(order):
        left -= 2 * (len(swapped(cases[at], cases[at].words, prober.reach).tokens) + _FRAME)
        if left < 0 and taken >= _FEWEST_SWAPPED:
            return taken
    return len(order)


def _swapped(
    cases: Sequence[Case], chosen: Sequence[int], times: int, donors: Donors, prober: Prober
) -> list[Case]:
    names = {at: donors.for_case(cases[at], times) for at in sorted(chosen) if cases[at].label}
    probes = (
        swapped(cases[at], words, prober.reach) for at, each in names.items() for words, _ in each
    )
    readings = iter(prober.read("Tagging with other names", probes))
    return [
        replace(case, swaps=tuple(Swap(*name, next(readings)) for name in names[at]))
        if at in names
        else case
        for at, case in enumerate(cases)
    ]
