"""Scoring two regular column files that have the same tokens, as arrays."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from nermend.core import InputError
from nermend.core.workers import Pool
from nermend.formats.corpus import Corpus
from nermend.formats.rows.cells import Spaced
from nermend.formats.rows.reading import find_shape, read_rows
from nermend.formats.rows.sample import MARKER
from nermend.formats.rows.scanning import Irregular, Scan, Scanner, pieces_of
from nermend.formats.schemes import Scheme, is_well_formed
from nermend.formats.tag_arrays import Ints, Names
from nermend.scoring.alignment import Align
from nermend.scoring.counts import Counts, Level, Score
from nermend.scoring.sides import Sides


def quick_score(sides: Sides, level: Level, typed: bool, pool: Pool) -> Score | None:
    """None unless the files are such that the full readers would give the same."""
    try:
        gold, predicted = _Side(sides.gold, pool), _Side(sides.predicted, pool)
    except (Irregular, InputError):
        return None
    is_bare = predicted.shape.token is None
    by_tokens = not is_bare and sides.align is Align.TOKENS
    # A file of tags alone may have a tag for each of the gold's markers.
    for keeps_markers in (True, False) if is_bare and MARKER not in predicted.head else (False,):
        tally = _Tally(level, typed)
        try:
            for pair in _in_step(gold.scans(keeps_markers), predicted.scans(False), by_tokens):
                tally.add(*pair)
        except (Irregular, InputError):
            continue
        return tally.score()
    return None


class _Side:
    def __init__(self, corpus: Corpus, pool: Pool) -> None:
        if corpus.is_folder:
            raise Irregular
        source, entry = corpus.opened(corpus.file)
        if entry.format.read is not read_rows:
            raise Irregular
        self._corpus, self._pool = corpus, pool
        self.shape, self.head = shape, _ = find_shape(source), source.head
        corpus.choices |= {corpus.path: source.choice} if source.choice else {}
        has_ids = shape.sentence is not None or shape.document is not None
        if not isinstance(shape.cutter, Spaced) or has_ids or len(shape.tags) > 1:
            raise Irregular

    def scans(self, keeps_markers: bool) -> Iterator[Scan]:
        """At their end, the corpus knows its tags as if it had been read."""
        if not self._corpus.strict:
            return self._scans(keeps_markers, None)
        for _ in () if self._corpus.tags else self._scans(False, None):
            pass
        return self._scans(keeps_markers, self._corpus.scheme())

    def _scans(self, keeps_markers: bool, only: Scheme | None) -> Iterator[Scan]:
        corpus, line, tokens = self._corpus, 1, 0
        source, _ = corpus.opened(corpus.file)
        keeps = partial(is_well_formed, scheme=only) if only else None
        setup = partial(Scanner, self.shape, corpus.reading.get("labels"), keeps_markers, keeps)
        pieces = pieces_of(source.file.chunks(source.encoding), self.shape.preamble)
        for scan in self._pool.map(setup, pieces):
            for text in scan.tags:
                source.tags.tag(text, line)
            for form, first, count in sorted(scan.forms, key=lambda each: each[1]):
                source.tags.forms.add(form, line + first, count)
            line, tokens = line + scan.lines, tokens + len(scan.opens) - len(scan.markers)
            labels = [corpus.types.label(label) or "" for label in scan.names.labels]
            if len(scan.opens):
                yield scan._replace(names=scan.names._replace(labels=labels))
        if not tokens:
            raise Irregular
        corpus.tags = {corpus.path: source.tags}


def _in_step(
    golds: Iterator[Scan], guesses: Iterator[Scan], by_tokens: bool
) -> Iterator[tuple[Names, Names]]:
    """The names of each stretch that both sides have scanned, once its tokens are seen to agree."""
    gold, guess = next(golds, None), next(guesses, None)
    while gold and guess:
        size = min(len(gold.opens), len(guess.opens))
        (left, gold), (right, guess) = _cut(gold, size), _cut(guess, size)
        parts = ("opens", "heads", "tails") if by_tokens else ("opens",)
        if not all(np.array_equal(getattr(left, part), getattr(right, part)) for part in parts):
            raise Irregular
        if np.isin(left.markers, right.names.starts).any():
            raise Irregular
        yield left.names, right.names
        gold, guess = gold or next(golds, None), guess or next(guesses, None)
    if gold or guess:
        raise Irregular


def _cut(scan: Scan, size: int) -> tuple[Scan, Scan | None]:
    if size == len(scan.opens):
        return scan, None
    return _part(scan, 0, size), _part(scan, size, len(scan.opens))


def _part(scan: Scan, start: int, end: int) -> Scan:
    def within(places: Ints) -> slice:
        return slice(*np.searchsorted(places, [start, end]))

    old, names, tails = scan.names, within(scan.names.starts), within(scan.tail_owners)
    return scan._replace(
        opens=scan.opens[start:end],
        heads=scan.heads[start:end],
        tails=scan.tails[tails],
        tail_owners=scan.tail_owners[tails] - start,
        markers=scan.markers[within(scan.markers)] - start,
        names=Names(
            old.starts[names] - start, old.ends[names] - start, old.types[names], old.labels
        ),
    )


class _Tally:
    def __init__(self, level: Level, typed: bool) -> None:
        self._level, self._typed = level, typed
        self._counts = defaultdict[str, Counts](Counts)

    def add(self, gold: Names, predicted: Names) -> None:
        labels = sorted({*gold.labels, *predicted.labels} - {""})
        left, right = self._units(gold, labels), self._units(predicted, labels)
        _, here, there = np.intersect1d(left[0], right[0], assume_unique=True, return_indices=True)
        correct = left[2, here[(left[:, here] == right[:, there]).all(axis=0)]]
        counts = (
            np.bincount(types, minlength=len(labels)) for types in (left[2], right[2], correct)
        )
        for label, *three in zip(labels, *(each.tolist() for each in counts), strict=True):
            if any(three):
                self._counts[label] += Counts(*three)

    def score(self) -> Score:
        by_type = dict(sorted(self._counts.items()))
        return Score(sum(by_type.values(), Counts()), by_type if self._typed else {})

    def _units(self, names: Names, labels: list[str]) -> Ints:
        """Starts, ends and types, as three rows. An empty label is an ignored type."""
        index = {label: at * self._typed for at, label in enumerate(labels)}
        types = np.array([index.get(label, -1) for label in names.labels], dtype=np.intp)
        units = np.stack([names.starts, names.ends, types[names.types]])
        units = units[:, units[2] >= 0]
        if self._level is Level.TOKEN:
            sizes = units[1] - units[0]
            units = np.repeat(units, sizes, axis=1)
            units[0] += np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            units[1] = units[0] + 1
        return units
