"""What words look like, in any script."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from nermend.languages import HAN


@lru_cache(maxsize=2**16)
def shape(word: str) -> str:
    """The runs of character kinds: ``Xx`` for Paris, ``d.d`` for 3.14, ``H`` for 北京."""
    runs = "".join(kind for kind, _ in groupby(map(_kind, word[:24])))[:6]
    return "XX" if runs == "X" and len(word) > 1 else runs


def sentence_case(tokens: Sequence[str]) -> str:
    """How far a sentence's capitals can be trusted to mark entities."""
    capitalised = sum(token[:1].isupper() for token in tokens)
    if not capitalised:
        return "none"
    if not any(token[:1].islower() for token in tokens):
        return "upper" if all(token == token.upper() for token in tokens) else "title"
    return "mixed"


def is_headline(tokens: Sequence[str]) -> bool:
    """Whether every word has a capital. An acronym in Chinese text does not make one."""
    return sentence_case(tokens) in ("upper", "title") and not any(map(HAN.match, tokens))


def _kind(character: str) -> str:
    if character.isupper():
        return "X"
    if character.islower():
        return "x"
    if character.isdigit():
        return "d"
    if HAN.match(character):
        return "H"
    return "a" if character.isalpha() else character
