"""The commands that a report prints, with the paths and options that it was given."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from nermend.audit.correcting import gold_layer, merged_types
from nermend.core import InputError
from nermend.core.display import join_words, printable
from nermend.core.outputs import StrPath, check_files
from nermend.formats import Reading
from nermend.formats.files import STANDARD_INPUT
from nermend.formats.source import FileRole
from nermend.inputs.checks import Rules, compose_maps, spell_map
from nermend.inputs.reading import gold_role
from nermend.taggers import Tagger
from nermend.taggers.loading import holds_repairer, source_of

DECISIONS = "nermend-decisions.json"
"""What the page calls the file that it downloads."""
MergedTypes = Mapping[str, Sequence[str]]
"""The types that ``--map`` makes of several of the gold's, each with those."""

_DEFAULTS = {"nbest": 30, "limit": 1000, "align": "tokens", "seed": 0}
_SHARED = "train", "lang", "scheme", "align"
"""The options that every one of these commands takes, besides those for reading."""
_SEPARATORS = {"\t": "tab", " ": "space"}
_DESCRIPTORS = "/dev/stdin", "/dev/fd/", "/proc/"


@dataclass(frozen=True, slots=True)
class Commands:
    """Each method gives a line for a shell, or "" if no line would do the same again.

    That is so for input from a pipe, a path with a control character, a tagger passed as a Python
    object, and repair of a tagger that is itself a repairer.
    """

    gold: StrPath
    predictions: Sequence[StrPath]
    tagger: StrPath | Tagger | None
    page: Path
    options: Mapping[str, Any]
    """The report's other options, by their flags without the dashes."""
    reading: Reading

    @property
    def can_probe(self) -> bool:
        """Whether ``repair fit`` takes the tagger, which it does not if that repairs itself."""
        return isinstance(self.tagger, Tagger) or not (self.tagger and holds_repairer(self.tagger))

    def fit_repairer(self, *, sample: bool) -> str:
        stem = "repairer-with-encoder" if self.options["encoder"] else "repairer"
        if not self.can_probe or not (output := self._choose_output(stem, "")):
            return ""
        flags = "exact", "strict", "encoder", "seed"
        return self._line("repair fit", 1, flags, *["--sample"] * sample, "-o", output)

    def with_encoder(self, encoder: str) -> "Commands":
        return replace(self, options={**self.options, "encoder": encoder})

    def report_with(self, rules: Rules) -> str:
        if not (output := self._choose_output(f"{self.page.stem}-mapped", ".html")):
            return ""
        mapped = self.reading | Reading(map=compose_maps(self.reading.get("map"), rules))
        flags = "nbest", "limit", "exact", "strict", "encoder", "seed"
        return replace(self, reading=mapped)._line("report", None, flags, "-o", output)

    def list_errors(self) -> str:
        if self.tagger is not None:
            return ""
        kinds = "wrong_type", "boundary", "missing", "spurious"
        return self._line("analyze", 1, ["strict"], *(w for k in kinds for w in ("--show", k)))

    def audit(self) -> str:
        """It takes separate files only, and has no strict reading."""
        files = {os.path.realpath(path) for path in (self.gold, *self.predictions)}
        if not 0 < len(self.predictions) < len(files) or self.options["strict"]:
            return ""
        output = self._choose_output("suspects", ".csv")
        return output and self._line("audit", None, ["encoder", "seed"], "-o", output)

    def correct(self) -> tuple[str, MergedTypes]:
        """It reads the gold as the report did, and cannot write the types that come with it."""
        stem, dot, suffix = Path(self.gold).resolve().name.partition(".")
        output = self._choose_output(f"{stem}-corrected", dot + suffix)
        if not output or not _can_reread(self.gold):
            return "", {}
        reading = self.reading | Reading(pred_layout=None, pred_encoding=None, pred_column=None)
        role = gold_role(self.gold, self.predictions) if self.predictions else FileRole.GOLD_OF_BOTH
        if self.tagger is None and role is not FileRole.GOLD and not reading.get("tag_column"):
            reading["tag_column"] = gold_layer(self.gold, role, **self.reading)
        merged = {}
        with suppress(InputError):  # if it cannot read the gold alone, it says so itself
            merged = merged_types(self.gold, **reading)
        alone = replace(self, tagger=None, options=dict.fromkeys(_SHARED), reading=reading)
        return alone._line("correct", 0, (), DECISIONS, "-o", output), merged

    def _line(self, command: str, predictions: int | None, flags: Sequence[str], *last: str) -> str:
        paths = self.gold, *self.predictions[:predictions]
        inputs = filter(None, (*paths, self.options["train"]))
        type_map = self.reading.get("map") or {}
        if isinstance(self.tagger, Tagger) or spell_map(type_map) is None:
            return ""
        if not all(map(_can_reread, inputs)):
            return ""
        options = {"tagger": self.tagger, **{k: self.options[k] for k in (*_SHARED, *flags)}}
        words = _spell_options({**options, **self.reading})
        line = join_words(["nermend", *command.split(), *map(_as_argument, paths), *words, *last])
        return line if printable(line) == line else ""  # it would be shown with escapes

    def _choose_output(self, stem: str, suffix: str) -> str:
        """A path that nothing has, beside the page or else in the working folder."""
        source = source_of(self.tagger)
        taken = self.gold, *self.predictions, self.options["train"], source, self.page
        is_device = self.page.exists() and not self.page.is_file()
        for folder in [self.page.parent] * (not is_device) + [Path()]:
            names = (folder / f"{stem}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))
            path = next(name for name in names if not self._is_used(name))
            try:
                check_files([path], taken)
            except InputError:
                continue
            return _as_argument(path)
        return ""

    def _is_used(self, path: Path) -> bool:
        """The page, and the folders above it, are yet to be written."""
        return os.path.lexists(path) or self.page.resolve().is_relative_to(path.resolve())


def _spell_options(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if value is None or value is False or value == _DEFAULTS.get(name):
            continue
        if name == "map":
            if not (value := spell_map(value)):
                continue
        elif name == "labels":
            value = ",".join(value)
        elif name == "separator":
            value = _SEPARATORS.get(value, value)
        yield "--" + name.replace("layout", "format").replace("_", "-")
        if value is not True:
            yield os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _as_argument(path: StrPath) -> str:
    text = os.fspath(path)
    return f".{os.sep}{text}" if text.startswith("-") else text


def _can_reread(path: StrPath) -> bool:
    is_descriptor = os.fspath(path) == STANDARD_INPUT or os.fspath(path).startswith(_DESCRIPTORS)
    return not is_descriptor and (Path(path).is_file() or Path(path).is_dir())
