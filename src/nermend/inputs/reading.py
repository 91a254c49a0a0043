"""Opening a gold with its predictions and any training text, streamed or whole."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Unpack, cast

from nermend.core import Document, InputError
from nermend.core.counts import Counts, Tally
from nermend.core.display import counted
from nermend.core.documents import labels_of, pair_sentences, regroup, without_entities
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath
from nermend.core.workers import HERE, Pool
from nermend.formats import Reading, Scheme
from nermend.formats.answer_log import AnswerLog
from nermend.formats.columns.reading import read_rows
from nermend.formats.columns.shape import sample_rows
from nermend.formats.corpus import Corpus, TypeMap, unused_rule_notes
from nermend.formats.documents import (
    LONGEST_DOCUMENT,
    FileSentence,
    group_documents,
    read_corpus,
    sentences_in,
)
from nermend.formats.files import STANDARD_INPUT, File
from nermend.formats.registry import TABLE
from nermend.formats.source import FileRole, of_prediction
from nermend.inputs.alignment import Align, SentencePair, align_sentences
from nermend.inputs.checks import SentencePairs, require_no_copy, type_notes

_MOST_COMPARED = 20_000
"""A map is suggested from this many sentences, which have to be read again."""


@dataclass(frozen=True, slots=True)
class PairedReader:
    gold: Corpus
    predicted: Corpus
    align: Align

    @classmethod
    def open(
        cls,
        gold: StrPath,
        predicted: StrPath | None,
        reading: Reading,
        *,
        align: Align | str = Align.TOKENS,
        scheme: Scheme | str | None = None,
        strict: bool = False,
    ) -> "PairedReader":
        """Without ``predicted``, the one file holds both."""
        if predicted is not None:
            require_one_standard_input(gold, predicted)
            truth = Corpus(gold, reading, gold_role(gold, [predicted]), strict=strict)
            return cls(truth, _prediction_of(truth, predicted, scheme), Align(align))
        truth = Corpus(gold, reading, FileRole.GOLD_OF_BOTH, strict=strict)
        guess = Corpus(
            truth.file,
            reading,
            FileRole.PREDICTION_OF_BOTH,
            scheme=scheme,
            strict=strict,
            gold_types=truth.entity_types,
        )
        return cls(truth, guess, Align(align))

    def matches(self, pool: Pool = HERE) -> Iterator[SentencePair]:
        gold, predicted = (
            sentences_in(side, with_skipped=True, pool=pool) for side in (self.gold, self.predicted)
        )
        return align_sentences(gold, predicted, self.align)

    def documents(self, pool: Pool = HERE) -> Iterator[tuple[Document, Document]]:
        return pair_documents(self.matches(pool))

    def ill_formed(self) -> dict[str, int]:
        return {"gold": self.gold.ill_formed()[0], "predicted": self.predicted.ill_formed()[0]}

    def layers(self) -> dict[str, str]:
        """The layer that was read for each role, where a file had more than one."""
        names = {"gold": self.gold.layer_names(), "predicted": self.predicted.layer_names()}
        return {role: name for role, name in names.items() if name}

    def notes(
        self,
        by_type: Mapping[str, Counts],
        pairs: SentencePairs | None = None,
        train_types: Collection[str] = (),
        maps: Iterable[TypeMap] = (),
    ) -> tuple[str, ...]:
        """What a person should know about the files.

        A map is suggested from ``pairs``. ``maps`` are those of any further files. Untyped
        counts are under "".
        """
        require_no_copy(self.gold, self.predicted, sum(by_type.values(), Counts()))
        by_type = {} if "" in by_type else by_type
        if pairs is None:
            pairs = ((a.sentence, b.sentence) for a, b in islice(self.matches(), _MOST_COMPARED))
        path, type_map = self.predicted.path, self.gold.reading.get("map")
        of_files = *file_notes(self.gold, "gold"), *file_notes(self.predicted, "predicted")
        return (
            *dict.fromkeys(of_files),
            *unused_rule_notes(self.gold.types, self.predicted.types, *maps),
            *type_notes(by_type, pairs, path, type_map=type_map, train_types=train_types),
        )


def _prediction_of(gold: Corpus, path: StrPath, scheme: Scheme | str | None) -> Corpus:
    file = File(path)
    is_twice = gold.role is FileRole.GOLD_NAMED_TWICE
    role = FileRole.PREDICTION_NAMED_TWICE if is_twice else FileRole.PREDICTION
    return Corpus(
        file,
        _reading(gold, file),
        role,
        scheme=scheme,
        strict=gold.strict,
        words=gold,
        gold_types=gold.entity_types,
    )


def _reading(gold: Corpus, predicted: File) -> Reading:
    """The columns that were chosen for the gold describe a prediction that is laid out like it."""
    own = of_prediction(gold.reading)
    token, tag = gold.reading.get("token_column"), gold.reading.get("tag_column")
    if not (token or tag):
        return own
    alike = own | Reading(token_column=token, tag_column=tag)
    sides = gold, Corpus(predicted, alike, FileRole.PREDICTION)
    (ours, entry), (theirs, other) = (side.opened(side.files()[0]) for side in sides)
    if other.format.read is not read_rows:
        is_key = other is TABLE or (not str(token).isdecimal() and f'"{token}"' in theirs.head)
        return own | Reading(token_column=token) if token and is_key else own
    with locate_errors(theirs.path, whole=True):
        given = sample_rows(theirs)
    with locate_errors(ours.path, whole=True):
        wanted = sample_rows(ours) if entry.format.read is read_rows else None
    if wanted and (wanted.width, wanted.headings) == (given.width, given.headings):
        return alike
    has_heading = token and str(token).casefold() in map(str.casefold, given.headings)
    return own | Reading(token_column=token) if has_heading else own


def gold_role(gold: StrPath, predictions: Iterable[StrPath]) -> FileRole:
    is_twice = all(os.path.realpath(gold) == os.path.realpath(path) for path in predictions)
    return FileRole.GOLD_NAMED_TWICE if is_twice else FileRole.GOLD


def pair_documents(matches: Iterator[SentencePair]) -> Iterator[tuple[Document, Document]]:
    """The gold's documents if it marks any, else the prediction's."""
    ahead = list(islice(matches, LONGEST_DOCUMENT))
    is_marked = any(match.gold.markers for match in ahead[1:])
    matches = chain(iter(ahead), matches)
    del ahead
    groups = group_documents(matches, lambda m: m.gold.markers or (not is_marked and m[1].markers))
    for group, is_run in groups:
        gold, predicted = (tuple([each[side].sentence for each in group]) for side in (0, 1))
        yield Document(gold, is_run), Document(predicted, is_run)


def require_one_standard_input(*paths: StrPath | None) -> None:
    if sum(path is not None and os.fspath(path) == STANDARD_INPUT for path in paths) > 1:
        raise InputError("standard input is named twice", "Give one of the two as a file")


def require_different(
    gold: StrPath | None, predictions: Iterable[StrPath], reading: Reading
) -> None:
    """For files that vote: one given twice would count twice, and the gold would always win."""
    paths = None if reading.get("pred_column") else gold, *predictions
    seen = set()
    for path in filter(None, paths):
        if (real := os.path.realpath(path)) in seen:
            raise InputError("this file is named twice", "Name each file once", path)
        seen.add(real)


def file_notes(corpus: Corpus, side: str) -> list[str]:
    names, path, line = corpus.ill_formed()
    ill_formed = (
        f"{path}: {counted(names, f'{side} name')} with ill-formed {corpus.scheme().name} tags, "
        f"first on line {line}: {'left out' if corpus.strict else 'read as conlleval does'}."
    )
    role = "gold" if side == "gold" else "prediction"
    return [*corpus.layer_notes(role), *corpus.notes, *[ill_formed] * bool(names)]


@dataclass(frozen=True, slots=True)
class Pair:
    """Two taggings of one text, with the same documents, sentences and tokens."""

    gold: tuple[Document, ...]
    predicted: tuple[Document, ...]
    scheme: Scheme
    """The prediction's."""
    ill_formed: dict[str, int]
    """How many entities broke their tag scheme, under "gold" and "predicted"."""
    strict: bool
    """Whether those entities were left out."""
    notes: tuple[str, ...]
    """What a person should know about how the files were read."""
    answers: AnswerLog = field(default_factory=AnswerLog, compare=False, repr=False)
    """What was wrong with the prediction, if it is a language model's answers."""

    def select(self, numbers: Sequence[int]) -> "Pair":
        """Only these documents."""
        gold, predicted = (tuple(side[n] for n in numbers) for side in (self.gold, self.predicted))
        return replace(self, gold=gold, predicted=predicted)


class Inputs(NamedTuple):
    """What a job that holds its input whole is given."""

    pairs: dict[str, Pair]
    """One for each prediction, by a short name. All share one gold."""
    train: tuple[Document, ...] | None

    @property
    def gold(self) -> tuple[Document, ...]:
        return next(iter(self.pairs.values())).gold

    @property
    def predictions(self) -> dict[str, tuple[Document, ...]]:
        return {name: pair.predicted for name, pair in self.pairs.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for pair in self.pairs.values() for note in pair.notes))


class PairedReading(Reading, total=False):
    """How to read a gold with its predictions: the keywords of ``read_inputs``."""

    align: Align | str
    scheme: Scheme | str | None
    strict: bool


def drop_pairing(reading: PairedReading) -> Reading:
    """The options that hold for a file on its own."""
    pairing = PairedReading.__optional_keys__ - Reading.__optional_keys__
    return cast(Reading, {key: value for key, value in reading.items() if key not in pairing})


def read_inputs(
    gold: StrPath,
    predictions: Sequence[StrPath] | Mapping[str, StrPath] | None,
    train: StrPath | None = None,
    *,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    typed: bool = True,
    **reading: Unpack[Reading],
) -> Inputs:
    """With no predictions, the gold's file holds one too. With None, the gold comes alone.

    Files with no type in common are refused if ``typed``.
    """
    paths = name_predictions(predictions or ())
    require_one_standard_input(gold, train, *paths.values())
    training = read_training(train, reading)
    if predictions is None:
        return Inputs({"": gold_pair(Corpus(gold, reading, strict=strict))}, training)
    check = _Check(typed, labels_of(training or ()))
    if len(paths) > 1:
        truth = Corpus(gold, reading, gold_role(gold, paths.values()), strict=strict)
        return Inputs(_read_several(truth, paths, Align(align), scheme, check), training)
    name, path = next(iter(paths.items()), ("", None))
    reader = PairedReader.open(gold, path, reading, align=align, scheme=scheme, strict=strict)
    return Inputs({name: check.pair(reader, *zip(*reader.documents(), strict=True))}, training)


def read_training(train: StrPath | None, reading: Reading) -> tuple[Document, ...] | None:
    return None if train is None else read_corpus(Corpus(train, reading))


class _Check(NamedTuple):
    typed: bool
    train_types: Collection[str]
    """A suggested map must suit these too."""

    def pair(
        self,
        reader: PairedReader,
        gold: tuple[Document, ...],
        predicted: tuple[Document, ...],
        pooled: SentencePairs | None = None,
        maps: Iterable[TypeMap] = (),
    ) -> Pair:
        tally, sentences = Tally(typed=self.typed), pair_sentences(gold, predicted)
        for start in range(0, len(sentences), _MOST_COMPARED):
            tally.add_sentences(sentences[start : start + _MOST_COMPARED])
        unplaced = (each.label for _, guess in sentences for each in guess.unplaced)
        tally.predicted.update(label * self.typed for label in unplaced)
        notes = reader.notes(tally.by_type(), pooled or sentences, self.train_types, maps)
        corpus = reader.predicted
        found = corpus.scheme(), reader.ill_formed(), corpus.strict, notes, corpus.answers
        return Pair(gold, predicted, *found)


def gold_pair(corpus: Corpus) -> Pair:
    truth = read_corpus(corpus)
    return Pair(
        truth,
        without_entities(truth),
        Scheme.BIO,
        {"gold": corpus.ill_formed()[0], "predicted": 0},
        corpus.strict,
        tuple(file_notes(corpus, "gold")),
    )


def _read_several(
    truth: Corpus,
    paths: Mapping[str, StrPath],
    align: Align,
    scheme: Scheme | str | None,
    check: _Check,
) -> dict[str, Pair]:
    """The gold's tokens are cut, and its sentences joined, wherever any prediction needs it."""
    whole, opened, guesses = list(sentences_in(truth, with_skipped=True)), {}, {}
    base = [each for each in whole if not each.skipped]
    has_gaps = any(each.skipped or each.sentence.unlabelled for each in whole)
    for name, path in paths.items():
        guess = _prediction_of(truth, path, scheme)
        opened[name] = PairedReader(truth, guess, align)
        own: Iterable[FileSentence] = sentences_in(guess, with_skipped=True)
        if has_gaps:
            _, own = _unzip(align_sentences(whole, own, align))
        base, guesses[name] = _unzip(align_sentences(base, own, align))
    # The gold now has every cut and join, so aligning again changes only the predictions.
    for name, each in guesses.items():
        if [one.sentence.tokens for one in each] != [one.sentence.tokens for one in base]:
            guesses[name] = _unzip(align_sentences(base, each, Align.TOKENS))[1]
    marked = max(guesses.values(), key=lambda each: sum(bool(one.markers) for one in each[1:]))
    documents = tuple(left for left, _ in pair_documents(map(SentencePair, base, marked)))
    pairs, maps = {}, [sides.predicted.types for sides in opened.values()]
    for name, sides in opened.items():
        predicted = regroup((each.sentence for each in guesses[name]), documents)
        # One map applies to all the predictions, so it is suggested from all of them.
        pooled = (
            (left.sentence, right.sentence)
            for each in guesses.values()
            for left, right in zip(base, each, strict=True)
        )
        pairs[name] = check.pair(sides, documents, predicted, pooled, maps)
    return pairs


def short_names(paths: Sequence[StrPath]) -> list[str]:
    """The least that tells the paths apart. Results get shared, so folders are left out."""
    parts = [Path(os.path.abspath(path)).parts[1:] for path in paths]  # noqa: PTH100
    depths, distinct = range(1, max(map(len, parts), default=0) + 1), len(set(parts))
    ways = (["/".join(each[-depth:]) for each in parts] for depth in depths)
    names = next((way for way in ways if len(set(way)) == distinct), list(map(str, paths)))
    if distinct > 1 and len({each[-1:] for each in parts}) == 1:
        names = [name.rpartition("/")[0] or name for name in names]  # a folder for each tagger
    counts = Counter(names)
    return [f"{name} ({at})" if counts[name] > 1 else name for at, name in enumerate(names, 1)]


def name_predictions(
    predictions: Sequence[StrPath] | Mapping[str, StrPath],
) -> Mapping[str, StrPath]:
    if isinstance(predictions, Mapping):
        return predictions
    if isinstance(predictions, str):
        raise TypeError("predictions must be a list of paths, not one path")
    return dict(zip(short_names(predictions), predictions, strict=True))


def _unzip(matches: Iterable[SentencePair]) -> tuple[list[FileSentence], list[FileSentence]]:
    gold, predicted = zip(*matches, strict=True)
    return list(gold), list(predicted)
