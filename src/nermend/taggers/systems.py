"""The kinds of tagger that nermend can train."""

from nermend.core import InputError
from nermend.core.errors import quoted

KINDS = ("hmm",)


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"there is no system {quoted(kind)}", f"Choose {', '.join(KINDS)}")
