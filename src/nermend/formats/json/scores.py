"""Where a JSON entity has its score, and whether a file's scores are probabilities."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from nermend.core.documents import as_probability
from nermend.core.errors import quoted
from nermend.formats.json.keys import KeyPath, value_at
from nermend.formats.json_syntax import to_json
from nermend.formats.source import Source

_NAMES = ("score", "confidence", "confidencescore", "conf", "probability", "proba", "prob")
"""In order of preference, without case or underscores."""
_LAST: KeyPath = (-1,)
"""Of an entity that is a list, after its start, end and type."""
_DECIMAL = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:e-[0-9]+)?")


@dataclass(slots=True)
class ScoreSurvey:
    """What all the entities of a layer have as scores.

    One value that is no probability rules its key out: on another scale, 0.7 is not one either.
    """

    _good: set[KeyPath] = field(default_factory=set)
    _odd: dict[KeyPath, object] = field(default_factory=dict)

    def add(self, items: Iterable[Any]) -> None:
        for item in items:
            for path in score_paths(item):
                value = value_at(item, path)
                if _probability(value) is not None:
                    if path != _LAST or type(value) is float:  # else it may be an id
                        self._good.add(path)
                elif value not in (None, "") and value == value:  # NaN is pandas' null
                    self._odd.setdefault(path, value)

    def __or__(self, other: "ScoreSurvey") -> "ScoreSurvey":
        return ScoreSurvey(self._good | other._good, other._odd | self._odd)

    def paths(self) -> tuple[KeyPath, ...]:
        """Those that hold probabilities, the preferred one first."""
        return tuple(sorted(self._good - self._odd.keys(), key=lambda p: (_rank(p[-1]), repr(p))))

    def notes(self, source: Source) -> Iterator[str]:
        odd = [(p, value) for p, value in self._odd.items() if p != _LAST or type(value) is float]
        for path, value in () if self.paths() else odd[:1]:
            key = "last value" if path == _LAST else quoted(str(path[-1]))
            yield (
                f"{source.path}: an entity's {key} is {quoted(to_json(value))}, which is no "
                "probability, so no scores are read. To have them used, give numbers from 0 to 1."
            )


def score_paths(item: Any) -> Sequence[KeyPath]:
    """Where an entity has what may be scores. Label Studio's may be inside its ``value``."""
    if not isinstance(item, dict):
        return (_LAST,) if isinstance(item, list) and len(item) > 3 else ()
    own, inner = _named(tuple(item)), item.get("value")
    if isinstance(inner, dict):
        return (*own, *(("value", *path) for path in _named(tuple(inner))))
    return own


def has_score(item: Any) -> bool:
    """On whatever scale."""
    if isinstance(item, list):
        return any(type(value) is float for value in item[3:])
    return bool(score_paths(item))


def score_path(item: Any, paths: Sequence[KeyPath]) -> KeyPath | None:
    """The first of a file's paths that this entity has."""
    own = score_paths(item) if paths else ()
    return next((path for path in paths if path in own), None)


def score_of(item: Any, paths: Sequence[KeyPath]) -> float | None:
    path = score_path(item, paths)
    return _probability(value_at(item, path)) if path else None


def with_score(item: Any, score: float | None, paths: Sequence[KeyPath] = (("score",),)) -> Any:
    """An entity that has no score, with this one at the first of the paths that suits it."""
    for path in () if score is None else paths:
        if isinstance(item, list):
            if path == _LAST:
                return [*item, score]
        elif len(path) == 1 and path != _LAST:
            return item | {path[0]: score}
        elif len(path) == 2 and isinstance(item.get("value"), dict):
            return item | {"value": item["value"] | {path[1]: score}}
    return item


def _probability(value: object) -> float | None:
    """A pipeline's scores are float32, which ``json.dump(default=str)`` saves as strings."""
    is_decimal = isinstance(value, str) and _DECIMAL.fullmatch(value)
    return as_probability(float(str(value)) if is_decimal else value)


@lru_cache(maxsize=256)
def _named(keys: tuple[str, ...]) -> tuple[KeyPath, ...]:
    return tuple((key,) for key in keys if _rank(key) < len(_NAMES))


def _rank(key: object) -> int:
    name = str(key).lower().replace("_", "")
    return _NAMES.index(name) if name in _NAMES else len(_NAMES)
