"""From a tagger's name to the tagger, with its types mapped if that is asked for."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.documents import Tokens, regroup
from nermend.core.errors import require_extra
from nermend.core.outputs import StrPath, check_files
from nermend.core.progress import Advance
from nermend.formats.corpus import TypeMap
from nermend.taggers.base import ListSize, Prediction, Tagger
from nermend.taggers.function import FunctionTagger, import_function
from nermend.taggers.text import TextTagger

_FORMS = (
    "Name a folder from nermend train, hf:MODEL, spacy:PIPELINE, text:module:function or "
    "py:module:function"
)
_FUNCTIONS = "py", "text"
_MASKED = "masked:"
_REPAIRER_FILE = "repairer.json"
"""Read directly, since repair lies above this package and is slow to import."""

_TRUST = "NERMEND_TRUST"


def open_tagger(
    name: StrPath, *, exact: bool = False, labels: Sequence[str] | None = None
) -> Tagger:
    if os.fspath(name).startswith(_MASKED):
        require_extra("hf", "a masked: tagger")
        from nermend.taggers.huggingface import make_masked_tagger

        inner = os.fspath(name).removeprefix(_MASKED)
        return make_masked_tagger(open_tagger(inner, exact=exact, labels=labels), inner)
    kind, target = _split_name(name)
    if labels is not None and kind != "hf":
        raise InputError("--labels is only for hf: taggers", "Leave it out")
    if kind and not target:
        raise InputError(f"{name} names no tagger", _FORMS)
    if kind == "py":
        return FunctionTagger(import_function(kind, target), f"py:{target}")
    if kind == "text":
        return TextTagger(import_function(kind, target), short_name(name), source_of(name))
    if kind == "hf":
        require_extra(kind, "an hf: tagger")
        from nermend.taggers.huggingface import load_model

        return load_model(target, exact=exact, labels=labels)
    if kind == "spacy":
        require_extra(kind, "a spacy: tagger")
        from nermend.taggers.spacy import load_spacy

        return load_spacy(target)
    return _load_folder(Path(target), exact)


def holds_repairer(folder: StrPath) -> bool:
    return os.path.isfile(Path(folder, _REPAIRER_FILE))  # noqa: PTH113 (it never raises)


def is_text_tagger(name: StrPath | None) -> bool:
    """Whether it is a ``text:`` tagger or a repairer that holds one, without opening it."""
    if name is not None and holds_repairer(name):
        try:
            summary = json.loads(Path(name, _REPAIRER_FILE).read_bytes())["summary"]
            return _split_name(summary["named"]["name"])[0] == "text"
        except (OSError, ValueError, LookupError, TypeError):  # it has none, or loading will tell
            return False
    return name is not None and _split_name(name)[0] == "text"


def check_cache(
    cache: StrPath | None, name: StrPath | None, others: Iterable[StrPath | None] = ()
) -> None:
    """``others`` are the files and folders that are read or written besides."""
    if cache is not None and not is_text_tagger(name):
        cause = "--cache is only for a text: tagger, or a repairer that holds one"
        raise InputError(cause, "Leave it out")
    check_files([cache], [source_of(name), *others])


def source_of(name: StrPath | Tagger | None) -> Path | None:
    """The folder or file that holds a tagger, which no output may overwrite."""
    if name is None or isinstance(name, Tagger):
        return None
    kind, target = _split_name(name)
    if kind in _FUNCTIONS:
        module = target.rpartition(":")[0]
        target = module if module.endswith(".py") else module.replace(".", "/") + ".py"
    return Path(target) if target and os.path.exists(target) else None  # noqa: PTH110


def short_name(name: StrPath | Tagger) -> str:
    """A tagger's name without the folders above it, for pages that get shared."""
    if isinstance(name, Tagger):
        return type(name).__name__
    kind, target = _split_name(name)
    if kind in _FUNCTIONS:
        target = target.rpartition("/")[2]
    elif source_of(name):
        target = Path(target).resolve().name
    return _MASKED * os.fspath(name).startswith(_MASKED) + (f"{kind}:{target}" if kind else target)


class MappedTagger(Tagger):
    """A tagger whose types are renamed, merged or ignored."""

    inner: Tagger

    def __init__(self, inner: Tagger, types: TypeMap) -> None:
        self.inner, self.types = inner, types
        self.reads_alone, self.reads_documents = inner.reads_alone, inner.reads_documents
        self.hidden, self.batch_tokens = inner.hidden, inner.batch_tokens

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        return self._map_types(sentences, self.inner.answers(sentences, n, advance))

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        return self._map_types(sentences, self.inner.guesses(sentences, n, advance))

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        tagged = self.inner.tag(documents, nbest=nbest, progress=progress)
        return regroup(map(self.types.sentence, sentences_of(tagged)), tagged)

    def _map_types(
        self, sentences: Sequence[Tokens], answers: Sequence[Prediction]
    ) -> list[Prediction]:
        pairs = zip(sentences, answers, strict=True)
        mapped = (self.types.sentence(Sentence(tokens, **a._asdict())) for tokens, a in pairs)
        return [Prediction(sentence.spans, sentence.candidates) for sentence in mapped]


@dataclass(frozen=True)
class TaggerReference:
    """Another library's tagger, which a stored repairer holds by name."""

    name: str
    labels: tuple[str, ...] | None
    types: dict[str, str | None]
    """As for ``--map``."""

    @classmethod
    def of(
        cls, name: StrPath, labels: Sequence[str] | None, types: dict[str, str | None]
    ) -> "TaggerReference":
        return cls(_absolute_name(name), None if labels is None else tuple(labels), types)

    def open(self, *, exact: bool = False, is_given: bool = False) -> Tagger:
        """A folder from someone else must not choose code for this machine to run.

        A name that ``is_given`` by the user is trusted from then on.
        """
        is_trusted = is_given or not _runs_code(self.name) or os.environ.get(_TRUST) == self.name
        if not (is_trusted or self._mark.exists()):
            raise InputError(
                f"this repairer runs {self.name}, which you have not fitted one with here",
                f"If you trust that code, set the environment variable {_TRUST} to that name",
            )
        tagger = open_tagger(self.name, exact=exact, labels=self.labels)
        if is_given and _runs_code(self.name):
            with suppress(OSError):  # without a mark, opening it asks for the variable
                self._mark.parent.mkdir(parents=True, exist_ok=True)
                self._mark.write_text(self.name, "utf-8", "replace")
        return MappedTagger(tagger, TypeMap(self.types)) if self.types else tagger

    @cached_property
    def _mark(self) -> Path:
        return user_state_path("nermend") / "trusted" / sha256(os.fsencode(self.name)).hexdigest()


def _runs_code(name: str) -> bool:
    """Whether opening it imports a module that the name chooses."""
    return _split_name(name)[0] in (*_FUNCTIONS, "spacy")


def _absolute_name(name: StrPath) -> str:
    """The name, so that it means the same from any folder."""
    (kind, target), source = _split_name(name), source_of(name)
    module, _, function = target.rpartition(":")
    if source is None or (kind in _FUNCTIONS and "." in module and not module.endswith(".py")):
        return os.fspath(name)
    place = f"{source.absolute()}:{function}" if kind in _FUNCTIONS else str(source.absolute())
    return os.fspath(name).removesuffix(target) + place


def _split_name(name: StrPath) -> tuple[str, str]:
    text = os.fspath(name).removeprefix(_MASKED)
    kind, colon, target = text.partition(":")
    return (kind, target) if colon and kind in ("hf", "spacy", *_FUNCTIONS) else ("", text)


def _load_folder(folder: Path, exact: bool) -> Tagger:
    from nermend.taggers.systems import holds_system, load_system  # numpy is slow to import

    if holds_repairer(folder):
        raise InputError("this is a repairer, where a plain tagger is needed", _FORMS, folder)
    if holds_system(folder):
        return load_system(folder, exact=exact)
    for file, kind in (("config.json", "hf"), ("config.cfg", "spacy")):
        if os.path.isfile(folder / file):  # noqa: PTH113
            raise InputError("this tagger is another library's", f"Write {kind}:{folder}", folder)
    raise InputError("there is no tagger here", _FORMS, folder)
