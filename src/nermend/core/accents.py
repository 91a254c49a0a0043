"""One spelling for text that Unicode can write in several, such as é and e with an accent."""

from collections.abc import Mapping
from functools import partial
from typing import TypeVar
from unicodedata import is_normalized, normalize

T = TypeVar("T")

compose = partial(normalize, "NFC")
is_composed = partial(is_normalized, "NFC")


def compose_tokens(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """The very same tuple if it is composed already."""
    return tokens if is_composed(" ".join(tokens)) else tuple(map(compose, tokens))


def compose_keys(table: Mapping[str, T]) -> dict[str, T]:
    """The entries that composed text would miss, under the keys that it would find them by."""
    found = {compose(key): value for key, value in table.items() if not is_composed(key)}
    return {key: value for key, value in found.items() if key not in table}
