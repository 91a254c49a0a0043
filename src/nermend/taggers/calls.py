"""Calling a function that may cost money: announced, never twice, and kept as it goes."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from nermend.core import InputError, Progress, silent
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.core.outputs import StrPath
from nermend.taggers.base import SentenceError
from nermend.taggers.cache import Kept, add_to_cache, read_cache
from nermend.taggers.function import users_code
from nermend.taggers.locks import Lock
from nermend.taggers.predictions import read_prediction, to_plain

ONE_PROCESS = "A text: tagger is called from one process, so that no call is repeated."
_BATCH = 16
"""The most texts in a call, and so the most answers that an interruption can lose."""
_REMEMBERED = 100_000
_CONTRACT = "Return a list with one item for each text: its entities, or the LLM's answer"


def _log(message: str) -> None:
    logging.getLogger("nermend").info(message)


@dataclass(frozen=True, slots=True)
class Settings:
    cache: Path | None = None
    announce: Callable[[str], None] = _log
    progress: Progress = silent


_settings = ContextVar("settings", default=Settings())  # noqa: B039 (it is frozen)


@contextmanager
def call_settings(
    cache: StrPath | None, announce: Callable[[str], None] = _log, progress: Progress = silent
) -> Iterator[None]:
    """For each ``text:`` tagger that is opened meanwhile, by its name or inside a repairer."""
    given = Settings(None if cache is None else Path(cache).absolute(), announce, progress)
    token = _settings.set(given)
    try:
        yield
    finally:
        _settings.reset(token)


class Calls:
    """``target`` is ``module:function``, and ``source`` the file of that module if it is near."""

    def __init__(
        self, function: Callable[[list[str]], Any], name: str, source: Path | None, target: str
    ) -> None:
        self._function, self._name, self._settings = function, name, _settings.get()
        self._answers: dict[str, Any] = {}
        self._lock, self._size = Lock(), _BATCH
        if cache := self._settings.cache:
            self._size = 1  # a function that fails early loses little
            self._own = Kept(_key(source, target, cache), _checksum(source), "", None)
            self._resume(cache)

    def answers(self, texts: Sequence[str], progress: Progress = silent) -> list[Any]:
        """What the function gives for each, as plain values."""
        progress = self._settings.progress if progress is silent else progress
        with self._lock:
            if new := [text for text in dict.fromkeys(texts) if text not in self._answers]:
                self.announce(f"will be asked about {counted(len(new), 'new text')}")
            rest, done, step = iter(new), 0, f"Asking {self._name}"
            while batch := list(islice(rest, self._size)):
                progress(step, done, len(new))
                self._ask(batch, texts)
                done, self._size = done + len(batch), min(_BATCH, 2 * self._size)
                progress(step, done, len(new))
            return [self._answers[text] for text in texts]

    def announce(self, what: str) -> None:
        self._settings.announce(f"{self._name} {what}.")

    def forget_oldest(self) -> None:
        """So that a service does not grow for ever. With a cache, every answer is remembered."""
        with self._lock:
            if not self._settings.cache and len(self._answers) > 2 * _REMEMBERED:
                self._answers = dict(list(self._answers.items())[-_REMEMBERED:])

    def _resume(self, cache: Path) -> None:
        kept = [each for each in read_cache(cache) if each.tagger == self._own.tagger]
        self._answers = {each.text: each.answer for each in kept}
        if kept:
            self.announce(f"has {counted(len(self._answers), 'answer')} in {cache.name}")
        if any(each.source != self._own.source for each in kept):
            self._settings.announce(
                f"The file of {self._name} has changed since some of them. They are used all the "
                "same: if its prompt or model has changed, start a new cache."
            )

    def _ask(self, batch: list[str], texts: Sequence[str]) -> None:
        """The good answers are kept before a bad one is refused."""
        with users_code(self._name):
            given = self._function(list(batch))
            is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
            results = list(given) if is_list else []
        if len(results) != len(batch):
            kind = "None" if given is None else f"a {type(given).__name__}"
            what = counted(len(results), "item") if is_list else kind
            cause = f"{self._name} returned {what} for {counted(len(batch), 'text')}"
            raise SentenceError(cause, _CONTRACT, texts.index(batch[0]))
        good, faults = {}, []
        for text, result in zip(batch, results, strict=True):
            try:
                with users_code(self._name):
                    plain = to_plain(result)
                if not isinstance(plain, str):
                    read_prediction(text, plain)
                good[text] = plain
            except InputError as error:
                cause = f"{self._name} tagged {quoted(text)}, and {error.cause}"
                faults.append(SentenceError(cause, error.remedy, texts.index(text)))
        self._answers |= good
        if cache := self._settings.cache:  # None is no answer, so a later run asks again
            rows = [self._own._replace(text=t, answer=a) for t, a in good.items() if a is not None]
            add_to_cache(cache, rows)
        if faults:
            raise faults[0]


def _key(source: Path | None, target: str, cache: Path) -> str:
    """It stays the same if a project's folder is moved, and however the tagger's name is spelt."""
    if source is None:
        return target
    with suppress(ValueError):  # on another drive
        source = Path(os.path.relpath(source.resolve(), cache.resolve().parent))
    return f"{source.as_posix()}:{target.rpartition(':')[2]}"


def _checksum(source: Path | None) -> str | None:
    return sha256(source.read_bytes()).hexdigest()[:16] if source and source.is_file() else None
