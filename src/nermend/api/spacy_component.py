"""A spaCy component that repairs ``doc.ents``.

spaCy imports this module whenever it makes a pipeline, so repair is imported only when used.
"""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.tokens import Span as Entity

from nermend.core import Document, InputError, Sentence, Span
from nermend.core.outputs import write_files

if TYPE_CHECKING:
    from nermend.repair import Repairer

_CHANGES = "nermend_changes"


class RepairComponent:
    """Each ``Doc`` is repaired on its own, so the result never depends on its batch."""

    def __init__(
        self, path: str | None, min_confidence: float, keep: Sequence[str], add_only: bool = False
    ) -> None:
        self.add_only = add_only
        self.path, self.min_confidence, self.keep = path, min_confidence, tuple(keep)
        Doc.set_extension(_CHANGES, default=[], force=True)

    @cached_property
    def repairer(self) -> Repairer:
        """Read on first use: a saved pipeline has its own copy, and ``path`` may be gone."""
        if self.path is None:
            remedy = 'Add it with config={"path": FOLDER}, a folder from nermend repair fit'
            raise InputError("the nermend_repair component has no repairer", remedy)
        return _load(self.path)

    def __call__(self, doc: Doc) -> Doc:
        known = {*self.repairer.types, *self.repairer.rules}
        if unknown := sorted({entity.label_ for entity in doc.ents} - known):
            warnings.warn(
                f"The repairer does not know the type {unknown[0]}, and leaves such names alone; "
                f"it knows {', '.join(self.repairer.types)}.",
                stacklevel=1,
            )
        if not (parts := list(_split_sentences(doc))):
            return doc
        result = self.repairer.apply(
            [Document(tuple(map(_read_sentence, parts)))],
            min_confidence=self.min_confidence,
            keep=self.keep,
            add_only=self.add_only,
        )
        entities, changes = {entity.start: entity for entity in doc.ents}, []
        for change in result.changes:
            tokens = parts[change.index]
            touched = tokens[change.start : change.end]
            if any(map(_is_blocked, touched)):
                continue
            for span in change.removed:
                del entities[_entity_start(tokens[span.start])]
            for span in change.added:
                start, end = tokens[span.start].i, tokens[span.end - 1].i + 1
                entities[start] = Entity(doc, start, end, span.label)
            changes.append(change.to_dict() | {"start": touched[0].i, "end": touched[-1].i + 1})
        if changes:
            blocked = [doc[token.i : token.i + 1] for token in doc if _is_blocked(token)]
            doc.set_ents(list(entities.values()), blocked=blocked)
        doc._.set(_CHANGES, changes)
        return doc

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds the repairer, and registers the extension in the process that opens it."""
        has_repairer = self.path is not None or "repairer" in vars(self)
        options = self.path, self.min_confidence, self.keep, self.add_only
        return type(self), options, self.to_bytes() if has_repairer else None

    def __setstate__(self, state: bytes) -> None:
        self.from_bytes(state)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        from nermend.repair import save

        save(self.repairer, path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> RepairComponent:
        self.repairer = _load(path)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(folder)
            paths = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
            files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        return bytes(srsly.msgpack_dumps(files))

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> RepairComponent:
        from nermend.learning.storage import attached_path

        with TemporaryDirectory() as folder:
            files = srsly.msgpack_loads(data).items()
            write_files({attached_path(folder, name): content for name, content in files})
            return self.from_disk(folder)


@Language.factory(
    "nermend_repair",
    default_config={"path": None, "min_confidence": 0.0, "keep": [], "add_only": False},
    requires=["doc.ents"],
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", f"doc._.{_CHANGES}"],
)
def make_component(
    nlp: Language,
    name: str,
    path: str | None,
    min_confidence: float,
    keep: list[str],
    add_only: bool,
) -> RepairComponent:
    return RepairComponent(path, min_confidence, keep, add_only)


def _load(path: str | Path) -> Repairer:
    from nermend.repair import load

    return load(path)


def _split_sentences(doc: Doc) -> Iterator[list[Token]]:
    """The pipeline's sentences or else ours, without white space, and never cut in an entity."""
    from nermend.formats.offsets import tokenise

    tokens = [token for token in doc if not token.is_space]
    if doc.has_annotation("SENT_START"):
        firsts = [sentence.start_char for sentence in doc.sents]
    else:
        firsts = [sentence[0][0] for sentence in tokenise(doc.text)]
    starts = [token.idx for token in tokens]
    edges = {bisect_left(starts, first) for first in firsts} - {0, len(tokens)}
    edges = {at for at in edges if _entity_start(tokens[at]) > tokens[at - 1].i}
    for start, end in pairwise([0, *sorted(edges), len(tokens)]) if tokens else ():
        yield tokens[start:end]


def _read_sentence(tokens: Sequence[Token]) -> Sentence:
    spans, start = [], 0
    for _, group in groupby(tokens, _entity_start):
        end, label = start + len(list(group)), tokens[start].ent_type_
        if label:
            spans.append(Span(start, end, label))
        start = end
    return Sentence(tuple(token.text for token in tokens), tuple(spans))


def _entity_start(token: Token) -> int:
    """Where the token's entity starts, or where it stands itself."""
    while token.ent_iob_ == "I" and token.i:
        token = token.nbor(-1)
    return token.i


def _is_blocked(token: Token) -> bool:
    """Whether an earlier component forbade any entity here."""
    return token.ent_iob_ == "B" and not token.ent_type_
