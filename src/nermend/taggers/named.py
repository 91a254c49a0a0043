"""Another library's tagger, which a stored repairer holds by name."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from platformdirs import user_state_path

from nermend.core import InputError
from nermend.core.outputs import StrPath
from nermend.formats.mapping import TypeMap
from nermend.taggers.base import Tagger
from nermend.taggers.opening import absolute_name, open_tagger, runs_code
from nermend.taggers.renamed import Renamed

TRUST = "NERMEND_TRUST"


@dataclass(frozen=True)
class Named:
    name: str
    labels: tuple[str, ...] | None
    types: dict[str, str | None]
    """As for ``--map``."""

    @classmethod
    def of(
        cls, name: StrPath, labels: Sequence[str] | None, types: dict[str, str | None]
    ) -> "Named":
        return cls(absolute_name(name), None if labels is None else tuple(labels), types)

    def open(self, *, exact: bool = False, is_given: bool = False) -> Tagger:
        """A folder from someone else must not choose code for this machine to run.

        A name that ``is_given`` by the user is trusted from then on.
        """
        is_trusted = is_given or not runs_code(self.name) or os.environ.get(TRUST) == self.name
        if not (is_trusted or self._mark.exists()):
            raise InputError(
                f"this repairer runs {self.name}, which you have not fitted one with here",
                f"If you trust that code, set the environment variable {TRUST} to that name",
            )
        tagger = open_tagger(self.name, exact=exact, labels=self.labels)
        if is_given and runs_code(self.name):
            with suppress(OSError):  # without a mark, opening it asks for the variable
                self._mark.parent.mkdir(parents=True, exist_ok=True)
                self._mark.write_text(self.name, "utf-8", "replace")
        return Renamed(tagger, TypeMap(self.types)) if self.types else tagger

    @cached_property
    def _mark(self) -> Path:
        return user_state_path("nermend") / "trusted" / sha256(os.fsencode(self.name)).hexdigest()
