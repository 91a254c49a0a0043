"""Scoring files of any size, or reading a pair of them whole."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import eq
from typing import Any, NamedTuple, Unpack

from nermend.core import InputError
from nermend.core.counts import Level, Tally
from nermend.core.outputs import StrPath
from nermend.core.workers import pool_of
from nermend.formats.answer_log import AnswerLog
from nermend.formats.documents import FileSentence, locate_sentences
from nermend.formats.source import Irregular, Reading
from nermend.formats.tags import Scheme, Spelling
from nermend.inputs.alignment import Align, SentencePair, align_sentences
from nermend.inputs.reading import Pair, PairedReader, PairedReading, read_inputs
from nermend.scoring.scores import Matching, Score, check_beta, score_pairs, score_tally


class Accuracy(NamedTuple):
    """Tokens, and those whose two tags are the same. As in conlleval, a marker is a token."""

    tokens: int = 0
    same_tags: int = 0


@dataclass(frozen=True, slots=True)
class Scored:
    score: Score
    ill_formed: Mapping[str, int]
    notes: tuple[str, ...]
    accuracy: Accuracy | None
    layers: Mapping[str, str]
    """The layer that was read for each role, where a file had more than one."""
    answers: AnswerLog

    def to_dict(self) -> dict[str, Any]:
        files = {"ill_formed": self.ill_formed, "layers": self.layers, **self.answers.to_dict()}
        return self.score.to_dict() | files


def score_files(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    level: Level | str = Level.NAME,
    typed: bool = True,
    match: Matching | str = Matching.STRICT,
    beta: float | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    accuracy: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Scored:
    """What ``score`` makes of ``read_pair``, streamed. ``accuracy`` also compares the tags."""
    check_beta(beta)
    reader = PairedReader.open(gold, predicted, reading, align=align, scheme=scheme, strict=strict)
    result, tags = None, _TagCount()
    with pool_of(jobs, scheduler) as pool:
        is_large = reader.gold.is_large or reader.predicted.is_large
        if is_large and not accuracy and match == Matching.STRICT:
            from nermend.scoring.batches import tally_files

            with suppress(Irregular, InputError):  # aligning sentences shows what is wrong
                tally_files(reader, tally := Tally(Level(level), typed), pool)
                result = score_tally(tally)
        if result is None:
            matches = tags.matches(reader) if accuracy else reader.matches(pool)
            pairs = ((truth.sentence, guess.sentence) for truth, guess in matches)
            result = score_pairs(pairs, level=level, typed=typed, match=match)
    notes, result = reader.notes(result.by_type or {"": result.overall}), replace(result, beta=beta)
    return Scored(
        result,
        reader.ill_formed(),
        notes,
        tags.total if accuracy else None,
        reader.layers(),
        reader.predicted.answers,
    )


class _TagCount:
    total = Accuracy()

    def matches(self, reader: PairedReader) -> Iterator[SentencePair]:
        """Only records keep their tags as the file spells them."""
        gold, predicted = (
            locate_sentences(side.records(), side.path, with_skipped=True)
            for side in (reader.gold, reader.predicted)
        )
        for match in align_sentences(gold, predicted, reader.align):
            truth, guess = match
            left, right = truth.tags, guess.tags
            if left is None or right is None:
                left, right = _as_bio(truth), _as_bio(guess)
            tokens, same = (count + truth.markers for count in self.total)
            self.total = Accuracy(tokens + len(left), same + sum(map(eq, left, right)))
            yield match


def _as_bio(placed: FileSentence) -> Sequence[str]:
    return list(map(str, Spelling().tags(placed.sentence.spans, len(placed.sentence.tokens))))


def read_pair(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    typed: bool = True,
    **reading: Unpack[PairedReading],
) -> Pair:
    """Read two files, or one whose last two columns are gold and prediction.

    ``scheme`` is the prediction's, which is otherwise inferred. ``strict`` drops the entities whose
    tags break their file's scheme. Files with no type in common are refused if ``typed``.
    """
    paths = [] if predicted is None else [predicted]
    (pair,) = read_inputs(gold, paths, typed=typed, **reading).pairs.values()
    return pair
