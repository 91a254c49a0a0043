"""Pretrained word vectors, from text files or spaCy, held in eight bits."""

import gzip
import os
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nermend.core import InputError, Progress, Sentence, silent
from nermend.core.display import counted
from nermend.core.documents import compose_keys
from nermend.core.errors import first_line, locate_errors, require_extra
from nermend.core.outputs import StrPath

Singles = NDArray[np.float32]

MAX_LINE = 2**17
_MAX_NUMBERS = 2**31
_SPREAD = 0.4
"""Every set is scaled to this root mean square, so that one learning rate suits them all."""
_LEAST_COVERED = 0.1
_CHUNK = 10_000
_ENDS_IN_A_NUMBER = re.compile(rb"\s-?\d[-+.\deE]*$")
_FORMS = (
    "Give a GloVe, word2vec or fastText text file, with a word and its numbers on each line, "
    "or spacy:PIPELINE"
)


@dataclass(frozen=True)
class Vectors:
    words: Sequence[str]
    rows: NDArray[np.int32]
    """(words,): several words may share a vector."""
    steps: NDArray[np.int8]
    """(vectors, width)."""
    scales: Singles
    """(vectors,). The last vector is the mean of the others, for unknown words."""

    @property
    def width(self) -> int:
        return int(self.steps.shape[1])

    @cached_property
    def _rows(self) -> dict[str, int]:
        rows = dict(zip(reversed(self.words), self.rows[::-1].tolist(), strict=True))
        return rows | compose_keys(rows)

    @cached_property
    def is_lower_case(self) -> bool:
        return bool(self.words) and all(word == word.lower() for word in self.words)

    def require_covered(self, sentences: Iterable[Sentence], *, any_case: bool) -> None:
        found = [self._row(word, any_case) >= 0 for each in sentences for word in each.tokens]
        if self.width and sum(found) < _LEAST_COVERED * len(found):
            raise InputError(
                f"only {sum(found) / len(found):.0%} of the training text's tokens have a vector",
                "Give --vectors for this language and these tokens, or leave it out",
            )

    def of(self, words: Iterable[str], *, any_case: bool) -> Singles:
        """(words, width). With ``any_case``, a word that has none borrows another case's."""
        rows = [self._row(word, any_case) for word in words]
        return self.steps[rows] * self.scales[rows, None]

    def _row(self, word: str, any_case: bool) -> int:
        spellings = (word, word.title(), word.lower()) if any_case else (word,)
        return next((self._rows[each] for each in spellings if each in self._rows), -1)


NO_VECTORS = Vectors((), np.zeros(0, np.int32), np.zeros((1, 0), np.int8), np.ones(1, np.float32))


def read_vectors(source: StrPath, *, progress: Progress = silent) -> Vectors:
    """Read ``spacy:PIPELINE``, or a GloVe, word2vec or fastText text file, which may be gzipped."""
    progress("Reading the vectors", 0, 1)
    name = os.fspath(source)
    with locate_errors(source, whole=True):
        vectors = _read_spacy(name) if name.startswith("spacy:") else _read_text(Path(source))
    progress("Reading the vectors", 1, 1)
    return vectors


def _read_spacy(name: str) -> Vectors:
    require_extra("spacy", "reading these vectors")
    from nermend.taggers.spacy import load_pipeline

    vocabulary = load_pipeline(name.removeprefix("spacy:")).vocab
    table, rows = vocabulary.vectors.data, vocabulary.vectors.key2row
    if not rows or not table.size:
        cause = "this pipeline has no table of word vectors"
        raise InputError(cause, "Name a pipeline that has one, such as spacy:en_core_web_lg")
    known = {vocabulary.strings[key]: row for key, row in rows.items() if key in vocabulary.strings}
    used, places = np.unique(list(known.values()), return_inverse=True)
    chunks = (table[used[start : start + _CHUNK]] for start in range(0, len(used), _CHUNK))
    return Vectors(list(known), places.astype(np.int32), *_quantise(chunks))


def _read_text(path: Path) -> Vectors:
    lines = _read_lines(path)
    head = list(islice(lines, 2))
    if not head:
        raise InputError("the file is empty: it has no vectors", "Check the path")
    fields, promised = head[0][1].split(), None
    if len(head) == 2 and len(fields) == 2 and all(map(bytes.isdigit, fields)):
        promised, width = map(int, fields)  # word2vec's and fastText's header
        del head[0]
    else:
        width = len(fields) - 1
    if not 0 < width < MAX_LINE:
        raise InputError("this line has no vector", _FORMS, line=head[0][0])
    words: list[str] = []
    rest = chain(head, lines)
    chunks = iter(lambda: list(islice(rest, _CHUNK)), [])
    steps, scales = _quantise(_parse_lines(chunk, width, words) for chunk in chunks)
    if promised is not None and len(words) < promised:
        cause = (
            f"the first line promises {counted(promised, 'vector')}, and there are {len(words):,}"
        )
        raise InputError(cause, "Copy the file again or, if it was cut on purpose, drop that line")
    return Vectors(words, np.arange(len(words), dtype=np.int32), steps, scales)


def _read_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(iter(partial(stream.readline, MAX_LINE), b""), start=1):
                if len(line) == MAX_LINE:
                    raise InputError(f"this line is over {MAX_LINE:,} bytes", _FORMS, line=number)
                if not line.isspace():
                    yield number, line.removeprefix(BOM_UTF8) if number == 1 else line
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"cannot read this ({reason})", _FORMS) from error


def _parse_lines(lines: Sequence[tuple[int, bytes]], width: int, words: list[str]) -> Singles:
    """The numbers on these lines. Their words are added to ``words``."""
    if (len(words) + len(lines)) * width > _MAX_NUMBERS:
        raise InputError(f"the file has over {_MAX_NUMBERS:,} numbers", "Keep its commonest words")
    table = np.empty((len(lines), width), np.float32)
    for row, (number, line) in zip(table, lines, strict=True):
        # GloVe has words with spaces in them, such as ". . .", and a word may be a space.
        fields = line.rsplit(None, width)
        word = fields.pop(0) if len(fields) > width or not line[:1].isspace() else b" "
        try:
            if len(fields) != width or _ENDS_IN_A_NUMBER.search(word):
                raise ValueError(f"it has {counted(len(line.split()) - 1, 'number')}, not {width}")
            with np.errstate(over="ignore"):
                row[:] = list(map(float, fields))
            if not np.isfinite(row).all():
                raise ValueError("a number is infinite or NaN")
            words.append(word.decode())
        except ValueError as error:
            cause = f"this line is not a word and its vector ({first_line(error)[:80]})"
            raise InputError(cause, _FORMS, line=number) from error
    return table


def _quantise(chunks: Iterable[Singles]) -> tuple[NDArray[np.int8], Singles]:
    """The vectors and then their mean, each as whole steps and the size of a step."""
    parts, total, squares, count = [], np.zeros(1), 0.0, 0
    for chunk in chunks:
        parts.append(_quantise_chunk(chunk))
        total, count = total + chunk.sum(axis=0, dtype=float), count + len(chunk)
        squares += float(np.square(chunk, dtype=float).sum())
    parts.append(_quantise_chunk((total[None] / count).astype(np.float32)))
    steps, scales = map(np.concatenate, zip(*parts, strict=True))
    spread = (squares / (count * len(total))) ** 0.5 or 1.0
    return steps, (scales * (_SPREAD / spread)).astype(np.float32)


def _quantise_chunk(chunk: Singles) -> tuple[NDArray[np.int8], Singles]:
    scales = np.maximum(np.abs(chunk).max(axis=1) / 127, np.float32(1e-30))
    return np.rint(chunk / scales[:, None]).astype(np.int8), scales
