"""Any Python function as a tagger."""

import contextlib
import importlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from math import inf
from numbers import Real
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Any

from nermend.core import Candidate, InputError, Span
from nermend.core.display import counted
from nermend.core.documents import ScoreError, Tokens, check_scores, split_nested
from nermend.core.errors import first_line, quoted
from nermend.core.progress import Advance, divert_prints
from nermend.formats.python_entities import spans_on
from nermend.formats.tags import Tag, find_chunks, is_bare_type, is_label, parse_tag
from nermend.taggers.base import Prediction, SentenceError, Tagger

_BATCH = 256
_UNNAMED = re.compile(r"LABEL_\d+")
_CONTRACT = (
    "Return a list of tags for each sentence, with one tag, such as O or B-PER, for each token"
)


@dataclass(frozen=True)
class FunctionTagger(Tagger):
    """A function from a list of token lists to a list of tag lists.

    For a sentence it may instead return pairs of a tag list and its log-probability, or its
    entities as dicts or spans, which count tokens and may have scores.
    """

    function: Callable[[list[list[str]]], Any]
    name: str = "the function"
    reads_alone = False

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        found: list[Prediction] = []
        for start in range(0, len(sentences), _BATCH):
            batch = sentences[start : start + _BATCH]
            with users_code(self.name):
                results = _run_generators(self.function([list(tokens) for tokens in batch]))
            if not isinstance(results, list) or len(results) != len(batch):
                given = (
                    counted(len(results), "list") if _is_list(results) else _describe_value(results)
                )
                cause = f"{self.name} returned {given} for {counted(len(batch), 'sentence')}"
                raise SentenceError(cause, _CONTRACT, start)
            are_entities = all(map(_are_entities, results))
            for tokens, each in zip(batch, results, strict=True):
                try:
                    found.append(
                        _read_entities(each, tokens)
                        if are_entities
                        else _read_tags(each, len(tokens), n)
                    )
                except ScoreError as error:
                    cause = f"{self.name} scored {quoted(' '.join(tokens))}, and {error.cause}"
                    raise SentenceError(cause, error.remedy, len(found)) from error
                except InputError as error:
                    cause = f"{self.name} tagged {quoted(' '.join(tokens))}, and {error.cause}"
                    raise SentenceError(cause, error.remedy, len(found)) from error
                except ValueError as error:
                    cause = f"{self.name} returned {error}, in {quoted(' '.join(tokens))}"
                    raise SentenceError(cause, _CONTRACT, len(found)) from error
            advance(len(found))
        return found


def import_function(kind: str, target: str) -> Callable[..., Any]:
    """Open ``module:function``, looking in the current folder first, or ``file.py:function``."""
    name = f"{kind}:{target}"
    module, _, attribute = target.rpartition(":")
    if not module or not attribute:
        raise InputError(f"{name} names no function", f"Write it as {kind}:module:function")
    with users_code(name):
        function: object = (_import_file if module.endswith(".py") else _import_module)(
            module, name
        )
    for part in attribute.split("."):
        function = getattr(function, part, None)
    if not callable(function):
        raise InputError(f"{name}: {module} has no function {attribute}", "Check its name")
    return function


def _import_file(file: str, name: str) -> ModuleType:
    """By its path, since its name may be that of a module that is already loaded."""
    path = Path(file).absolute()
    key = path.stem
    if "." in key or key in sys.modules or key in sys.stdlib_module_names:
        key = f"nermend_tagger_{key}".replace(".", "_")
    spec = spec_from_file_location(key, path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{name}: there is no file {path}", "Check the path")
    _search_first(path.parent)
    sys.modules[key] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_module(module: str, name: str) -> ModuleType:
    _search_first(Path.cwd())
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        cause = f"{name}: there is no module {module} in {Path.cwd()} or among those installed"
        raise InputError(cause, "Check its name, or run from its folder") from error


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


@contextlib.contextmanager
def users_code(name: str) -> Iterator[None]:
    """What it prints stays out of the results, and a failure is reported at its own line."""
    try:
        with divert_prints():
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in extract_tb(error.__traceback__) if not _is_plumbing(f.filename)]
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        place = f" at {own[-1].filename}:{own[-1].lineno}" if own else ""
        cause = f"{name} failed{place} ({type(error).__name__}: {first_line(error)})"
        raise InputError(cause, "Mend it, and run again") from error


def _is_plumbing(file: str) -> bool:
    is_pythons = file in (contextlib.__file__, importlib.__file__) or file.startswith("<frozen")
    return is_pythons or Path(file).parent == Path(__file__).parent


def _run_generators(value: Any, depth: int = 4) -> Any:
    """Run any generators in a result, down to the tags of a sentence's candidate."""
    return (
        [_run_generators(each, depth - 1) for each in value] if depth and _is_list(value) else value
    )


def _read_tags(items: Any, length: int, n: int) -> Prediction:
    if not isinstance(items, list):
        raise ValueError(f"{_describe_value(items)} in place of a list of tags")
    if not items or not all(map(_is_scored, items)):
        return Prediction(_spans_of(items, length))
    possible = [item for item in items if item[1] != -inf] or items
    ranked = sorted(((tags, float(score)) for tags, score in possible), key=lambda item: -item[1])
    check_scores([score for _, score in ranked])
    best: dict[tuple[Span, ...], float] = {}
    for tags, score in ranked:
        best.setdefault(_spans_of(tags, length), min(score, 0.0))
    return Prediction.best_of(tuple(map(Candidate, best, best.values()))[:n])


def _are_entities(items: object) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict | Span) for item in items)


def _read_entities(items: Sequence[Any], tokens: Tokens) -> Prediction:
    spans, nested = split_nested(spans_on(tokens, items))
    for span in nested[:1]:
        cause = f"the name from token {span.start} to {span.end} overlaps another"
        raise InputError(cause, "Return only one of them")
    return Prediction(spans)


def _spans_of(tags: Sequence[object], length: int) -> tuple[Span, ...]:
    if len(tags) != length:
        raise ValueError(f"{counted(len(tags), 'tag')} for {counted(length, 'token')}")
    return tuple(chunk.span for chunk in find_chunks([_read_tag(text) for text in tags]))


def _read_tag(text: object) -> Tag:
    if isinstance(text, str) and not _UNNAMED.fullmatch(text):
        tag = parse_tag(str(text)) or (Tag("I", str(text)) if is_bare_type(text) else None)
        if tag and (not tag.label or is_label(tag.label)):
            return tag
    raise ValueError(
        f"the unknown tag {quoted(text) if isinstance(text, str) else repr(text)[:60]}"
    )


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict)


def _is_scored(item: object) -> bool:
    return (
        isinstance(item, list)
        and len(item) == 2
        and _is_list(item[0])
        and isinstance(item[1], Real)
    )


def _describe_value(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"
