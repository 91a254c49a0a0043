"""Choosing the places to probe."""

from collections.abc import Iterator, Sequence
from random import Random

from nermend.core import Sentence
from nermend.explain.cases import NO_NAME, Case, Reading


def sample_of(sentences: Sequence[Sentence], limit: int | None, rng: Random) -> dict[int, int]:
    """Random sentences that hold ``limit`` names: the index of each, and how many tokens count.

    Whole sentences are drawn, so that false names are sampled as fairly as true ones.
    """
    order = [index for index, sentence in enumerate(sentences) if sentence.tokens]
    reach = {index: len(sentences[index].tokens) for index in order}
    if limit is not None and limit < sum(len(sentence.spans) for sentence in sentences):
        rng.shuffle(order)
        for taken, index in enumerate(order, start=1):
            spans = sentences[index].spans
            if len(spans) > limit:
                reach[index] = spans[limit].start
            if (limit := limit - len(spans)) <= 0:
                order = sorted(order[:taken])
                break
    return {index: reach[index] for index in order}


def name_cases(index: int, gold: Sentence, tagged: Sentence) -> Iterator[Case]:
    """The gold names, and the predicted ones that overlap none, in order."""
    cover, given = gold.cover(), tagged.cover()
    counted, cases = set[object](), []
    for name in gold.spans:
        over = list(filter(None, dict.fromkeys(given[name.start : name.end])))
        # A predicted name that runs across two gold names counts once.
        full = Reading.of(over, name.start, name.end)._replace(names=len(set(over) - counted))
        counted.update(over)
        cases.append(Case(index, gold, name.start, name.end, name.label, full))
    for name in tagged.spans:
        if not any(cover[name.start : name.end]):
            full = Reading(name.label, True, 1)
            cases.append(Case(index, gold, name.start, name.end, NO_NAME, full))
    yield from sorted(cases, key=lambda case: case.start)


def token_cases(index: int, gold: Sentence, tagged: Sentence) -> Iterator[Case]:
    for at, (name, given) in enumerate(zip(gold.cover(), tagged.cover(), strict=True)):
        full = Reading(given.label, True, 1) if given else Reading()
        yield Case(index, gold, at, at + 1, name.label if name else NO_NAME, full)
