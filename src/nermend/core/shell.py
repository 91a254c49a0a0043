"""Words of a command line, for a person to paste into a shell."""

import os
import re
import shlex
from collections.abc import Iterable
from subprocess import list2cmdline

_PLAIN = re.compile(r"[\w@%+=:,./-]+")
"""Letters of any script need no quotes, though shlex gives them some."""


def join_words(words: Iterable[str]) -> str:
    if os.name == "nt":
        return list2cmdline(words)
    return " ".join(word if _PLAIN.fullmatch(word) else shlex.quote(word) for word in words)
