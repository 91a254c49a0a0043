"""Training on files, and tagging them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.core.text import longest_list
from nermend.formats import read
from nermend.formats.files import MAX_BYTES
from nermend.formats.opening import Layout, is_nbest, open_text, require_known_format
from nermend.formats.rewrite import new_file
from nermend.formats.tagging import documents_of
from nermend.languages import Language
from nermend.live.opening import load_tagger, source_of
from nermend.scoring import Pair, Score, score
from nermend.scoring.pairs import read_gold, type_notes
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size
from nermend.taggers.hmm import Hmm, save_hmm, train_hmm
from nermend.taggers.hmm.storage import STORE
from nermend.taggers.systems import check_kind


@dataclass(frozen=True, slots=True)
class Tagged:
    documents: tuple[Document, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return _sizes(self.documents) | {"longest_list": longest_list(self.documents)}


@dataclass(frozen=True, slots=True)
class Trained:
    tagger: Hmm
    sizes: dict[str, int]
    """The sentences, tokens and names of the training text."""
    dev: Score | None

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.sizes,
            "language": self.tagger.language,
            "types": self.tagger.types,
            "margins": [asdict(band) for band in self.tagger.margins],
            "dev": self.dev and self.dev.to_dict(),
        }


def train_file(
    kind: str,
    train: StrPath,
    output: StrPath,
    *,
    dev: StrPath | None = None,
    language: Language | str | None = None,
    monocase: bool = False,
    restricted: bool = True,
    encoding: str = "utf-8",
    progress: Progress = silent,
) -> Trained:
    """Train one of our taggers, and store it in the folder ``output``. ``dev`` is only scored."""
    check_kind(kind)
    STORE.check(output, [train, dev])
    text = read(train, encoding=encoding)
    gold = None if dev is None else read(dev, encoding=encoding)
    with located(train, whole=True):
        hmm = train_hmm(
            text, language=language, monocase=monocase, restricted=restricted, progress=progress
        )
    with located(dev):
        scored = None if gold is None else score(gold, hmm.tag(gold, progress=progress))
    save_hmm(hmm, output)
    return Trained(hmm, _sizes(text), scored)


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


def _sizes(documents: Sequence[Document]) -> dict[str, int]:
    sentences = list(sentences_of(documents))
    return {
        "sentences": len(sentences),
        "tokens": sum(len(sentence.tokens) for sentence in sentences),
        "names": sum(len(sentence.spans) for sentence in sentences),
    }
