"""Rules that link mentions of one name.

Each name offers some links and seeks others, and two names are linked when one offers what the
other seeks. Mentions can then be counted in a table, with no comparison of every pair.
"""

from enum import StrEnum
from typing import NamedTuple

from nermend.core.strings import folded
from nermend.core.text import Tokens

_LONGEST_PART = 4


class Rule(StrEnum):
    """What the other mention is to the name that seeks it."""

    SAME = "same"
    STARTS_WITH_IT = "starts-with-it"
    ENDS_WITH_IT = "ends-with-it"
    ITS_START = "its-start"
    ITS_END = "its-end"
    ITS_ACRONYM = "its-acronym"
    ITS_LONG_FORM = "its-long-form"
    SAME_FIRST_WORD = "same-first-word"
    SAME_LAST_WORD = "same-last-word"


Link = tuple[str, Tokens]


class Links(NamedTuple):
    offered: tuple[Link, ...]
    sought: tuple[Link, ...]


def links(words: Tokens) -> Links:
    string = folded(words)
    pairs: list[tuple[Rule, Rule, Tokens]] = [  # offered as, sought as, key
        (Rule.SAME, Rule.SAME, string),
        (Rule.ITS_START, Rule.STARTS_WITH_IT, string),
        (Rule.ITS_END, Rule.ENDS_WITH_IT, string),
    ]
    if len(string) > 1:
        for length in range(1, min(len(string) - 1, _LONGEST_PART) + 1):
            pairs.append((Rule.STARTS_WITH_IT, Rule.ITS_START, string[:length]))
            pairs.append((Rule.ENDS_WITH_IT, Rule.ITS_END, string[-length:]))
        pairs.append((Rule.SAME_FIRST_WORD, Rule.SAME_FIRST_WORD, string[:1]))
        pairs.append((Rule.SAME_LAST_WORD, Rule.SAME_LAST_WORD, string[-1:]))
        initials = "".join(word[0] for word in words if word[:1].isupper())
        if len(initials) > 1:
            pairs.append((Rule.ITS_LONG_FORM, Rule.ITS_ACRONYM, (initials,)))
    elif words[0].isupper():
        pairs.append((Rule.ITS_ACRONYM, Rule.ITS_LONG_FORM, (words[0].replace(".", ""),)))
    return Links(
        tuple((rule, key) for rule, _, key in pairs), tuple((rule, key) for _, rule, key in pairs)
    )
