"""N-best decoding against the enumeration of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import logsumexp

from nermend.core.documents import batch_by_length
from nermend.formats.tags import OUTSIDE, Scheme, Tag, find_chunks, to_tags
from nermend.learning.decoding import StateLattice, best_paths, log_totals
from nermend.taggers.tagset import TagSet, decode_candidates


def random_lattice(rng, *, ties, forbidden, states=None):
    lengths, states = rng.integers(1, 6, size=rng.integers(1, 4)), states or rng.integers(1, 5)

    def scores(*shape):
        values = rng.integers(-2, 1, shape).astype(float) if ties else rng.normal(size=shape)
        return np.where(rng.random(shape) < forbidden, -np.inf, values)

    return StateLattice(
        lengths, scores(lengths.sum(), states), scores(lengths.sum(), states, states)
    )


def enumerated(lattice, sentence):
    first, length = lattice.lengths[:sentence].sum(), lattice.lengths[sentence]
    totals = {
        path: sum(lattice.states[first + at, state] for at, state in enumerate(path))
        + sum(lattice.moves[first + at, b, a] for at, (a, b) in enumerate(pairwise(path), 1))
        for path in product(range(lattice.states.shape[1]), repeat=length)
    }
    return {path: total for path, total in totals.items() if total > -np.inf}


def listed(lattice, paths, sentence):
    rows = paths.states[:, lattice.owners == sentence].tolist()
    pairs = zip(map(tuple, rows), paths.scores[:, sentence], strict=True)
    return [(path, score) for path, score in pairs if score > -np.inf]


@pytest.mark.parametrize("forbidden", [0, 0.3])
@pytest.mark.parametrize("ties", [False, True])
def test_best_paths_equal_enumeration(ties, forbidden):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        lattice, n = random_lattice(rng, ties=ties, forbidden=forbidden), int(rng.integers(1, 40))
        paths, sums = best_paths(lattice, n), log_totals(lattice)
        for sentence in range(len(lattice.lengths)):
            totals, got = enumerated(lattice, sentence), listed(lattice, paths, sentence)
            best = sorted(totals.values(), reverse=True)[:n]
            assert [score for _, score in got] == pytest.approx(best)
            assert [totals[path] for path, _ in got] == pytest.approx(best)
            assert len(dict(got)) == len(got)
            assert sums[sentence] == pytest.approx(logsumexp([-np.inf, *totals.values()]))


def test_ties_fall_the_same_way_for_any_n_and_any_batch():
    for seed in range(50):
        lattice = random_lattice(np.random.default_rng(seed), ties=True, forbidden=0.1)
        rows = lattice.owners == len(lattice.lengths) - 1
        alone = StateLattice(lattice.lengths[-1:], lattice.states[rows], lattice.moves[rows])
        long = listed(lattice, best_paths(lattice, 25), len(lattice.lengths) - 1)
        assert listed(alone, best_paths(alone, 7), 0) == long[:7]


def test_candidates_hold_the_names_and_probabilities_of_their_paths():
    tags = [OUTSIDE, Tag("B", "A"), Tag("I", "A"), Tag("E", "B")]
    for seed in range(40):
        lattice = random_lattice(np.random.default_rng(seed), ties=False, forbidden=0, states=4)
        for sentence, candidates in enumerate(decode_candidates(lattice, tags, 12)):
            totals = enumerated(lattice, sentence)
            best = sorted(totals, key=totals.get, reverse=True)[:12]
            names = [tuple(c.span for c in find_chunks([tags[s] for s in path])) for path in best]
            whole = logsumexp(list(totals.values()))
            assert [c.spans for c in candidates] == names
            assert [c.score for c in candidates] == pytest.approx([totals[p] - whole for p in best])


@pytest.mark.parametrize(
    ("scheme", "prefixes"),
    {
        "io": "I",
        "iob1": "BI",
        "bio": "BI",
        "bioes": "BIES",
        "bilou": "BILU",
        "bmes": "BMES",
    }.items(),
)
def test_the_valid_sequences_are_those_that_a_writer_produces(scheme, prefixes):
    tags = [OUTSIDE, *(Tag(prefix, label) for prefix in prefixes for label in "XY")]
    may_follow = TagSet(tags, is_iob1=scheme == "iob1").may_follow
    for path in product(tags, repeat=3):
        written = to_tags([chunk.span for chunk in find_chunks(path)], 3, Scheme(scheme))
        steps = pairwise([OUTSIDE, *path, OUTSIDE])
        assert all(may_follow(*step) for step in steps) == (written == list(path))


@pytest.mark.parametrize("prefixes", ["I", "BI", "IE", "BIE", "BIS", "BIES", "BILU", "BMES"])
def test_a_tag_sets_list_has_every_tagging_once_and_in_order(prefixes):
    tags = TagSet([OUTSIDE, *(Tag(prefix, label) for prefix in prefixes for label in "XY")])
    scores = np.random.default_rng(0).normal(size=(3, len(tags.tags)))
    (found,) = tags.candidates([scores], 100)
    # Three tokens and two types have 41 taggings; IO cannot part twins, which leaves 27.
    assert len(found) == len(dict(found)) == (27 if prefixes == "I" else 41)
    assert [c.score for c in found] == sorted((c.score for c in found), reverse=True)
    assert logsumexp([c.score for c in found]) == pytest.approx(0)


def test_batches_cover_everything_within_their_budget():
    lengths = np.random.default_rng(0).integers(0, 30, 200).tolist()
    batches = list(batch_by_length(lengths, 25))
    assert sorted(index for batch in batches for index in batch) == list(range(200))
    assert all(len(b) == 1 or len(b) * max(lengths[i] for i in b) <= 25 for b in batches)
