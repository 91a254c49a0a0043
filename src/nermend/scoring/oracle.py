"""The most that choosing among a tagger's candidates, or among taggers, could score."""

from collections.abc import Sequence

from nermend.core import Document, Sentence
from nermend.core.counts import Counts
from nermend.core.documents import longest_list, pair_sentences

_SIZES = (1, 2, 3, 5, 10, 20, 30, 50)


def best_rank(gold: Sentence, tagged: Sentence) -> int:
    """Which candidate, from 0, has the fewest missed and false entities; the first of equals."""
    return _best(_tallies(gold, tagged))


def nbest_oracle(gold: Sequence[Document], tagged: Sequence[Document]) -> dict[int, Counts]:
    """The score of each sentence's best among its first N candidates; empty without lists."""
    longest = longest_list(tagged)
    if longest < 2:
        return {}
    totals = dict.fromkeys([*(n for n in _SIZES if n < longest), longest], Counts())
    for truth, guess in pair_sentences(gold, tagged):
        tallies = _tallies(truth, guess)
        for n in totals:
            totals[n] += Counts(len(truth.names), *tallies[_best(tallies[:n])])
            totals[n] += Counts(predicted=len(guess.unplaced))
    return totals


def oracle(
    gold: Sequence[Document], members: Sequence[Sequence[Document]], *, typed: bool = True
) -> Counts:
    """Agarwal et al.'s token score of taking any member that is right, else the first."""
    wanted = right = wrong = 0
    for row in zip(*(pair_sentences(gold, each) for each in members), strict=True):
        truth, first = row[0]
        wanted += (size := sum([span.end - span.start for span in truth.spans]))
        if first.spans == truth.spans:
            right += size
            continue
        sentences = truth, *(guess for _, guess in row)
        covers = ([span and span.label * typed for span in each.cover()] for each in sentences)
        for label, *given in zip(*covers, strict=True):
            right += label is not None and label in given
            wrong += label not in given and given[0] is not None
    return Counts(wanted, right + wrong, right)


def _tallies(gold: Sentence, tagged: Sentence) -> list[tuple[int, int]]:
    """How many entities each candidate has, and how many of them are right."""
    wanted = set(gold.names)
    taggings = [candidate.spans for candidate in tagged.candidates] or [tagged.spans]
    return [(len(spans), len(wanted.intersection(spans))) for spans in taggings]


def _best(tallies: Sequence[tuple[int, int]]) -> int:
    errors = [given - 2 * right for given, right in tallies]
    return errors.index(min(errors))
