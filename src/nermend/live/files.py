"""Tagging files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

from nermend.core import Document, InputError, Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.core.text import longest_list, sizes_of
from nermend.formats.files import MAX_BYTES
from nermend.formats.opening import Layout, is_nbest, open_text, require_known_format
from nermend.formats.rewrite import new_file
from nermend.formats.tagging import documents_of
from nermend.live.opening import load_tagger, source_of
from nermend.scoring import Pair
from nermend.scoring.pairs import read_gold, type_notes
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size


@dataclass(frozen=True, slots=True)
class Tagged:
    documents: tuple[Document, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return sizes_of(self.documents) | {"longest_list": longest_list(self.documents)}


def tag_file(
    tagger: StrPath | Tagger,
    text: StrPath,
    output: StrPath,
    *,
    nbest: ListSize = 1,
    layout: Layout | str | None = None,
    encoding: str = "utf-8",
    exact: bool = False,
    labels: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Tagged:
    """Tag a column file, an N-best file or plain text. Any labels in it are ignored."""
    check_files([output], [text, source_of(tagger)])
    require_known_format(output)
    check_list_size(nbest)
    if nbest != 1 and not is_nbest(output):
        cause = "a column file cannot hold candidates"
        raise InputError(cause, "End the output's name in .jsonl, or leave out --nbest", output)
    file = open_text(text, encoding, Layout(layout) if layout else None)
    tagger = _opened(tagger, exact, labels)
    with located(text):
        documents = tagger.tag(documents_of(file, repeat(())), nbest=nbest, progress=progress)
    written = new_file(Path(output), file, documents, encoding)
    write_files({Path(output): written})
    notes = tagger.notes(documents)
    if len(written) > MAX_BYTES:
        notes.append(
            f"The output is over {MAX_BYTES // 2**20} MB, which is more than nermend reads. "
            "Split it between lines, or keep fewer candidates."
        )
    if nbest != 1 and not longest_list(documents):
        notes.append("This tagger gives no candidates, so the file has its names alone.")
    return Tagged(documents, tuple(notes))


def tagged_pair(
    gold: StrPath,
    tagger: StrPath | Tagger,
    *,
    nbest: ListSize = 30,
    encoding: str = "utf-8",
    strict: bool = False,
    exact: bool = False,
    labels: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Pair:
    """Read a labelled file, and tag its text."""
    check_list_size(nbest)
    pair = read_gold(gold, encoding=encoding, strict=strict)
    tagger = _opened(tagger, exact, labels)
    with located(gold):
        predicted = tagger.tag(pair.predicted, nbest=nbest, progress=progress)
    notes = *pair.notes, *tagger.notes(predicted), *type_notes(pair.gold, predicted)
    return replace(pair, predicted=predicted, notes=notes)


def _opened(tagger: StrPath | Tagger, exact: bool, labels: Sequence[str] | None) -> Tagger:
    return tagger if isinstance(tagger, Tagger) else load_tagger(tagger, exact=exact, labels=labels)
