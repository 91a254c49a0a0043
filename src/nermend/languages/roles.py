"""The one place that says what a user's types mean, for rules that must know."""

import re
from enum import StrEnum
from functools import lru_cache


class Role(StrEnum):
    PERSON = "person"
    ORGANISATION = "organisation"
    PLACE = "place"
    OTHER = "other"


_SPELLINGS = {
    Role.PERSON: "per pers person persons people peop name nr 人 人名 人物",
    Role.ORGANISATION: "org organization organisation company corporation group government "
    "institution nt 机构 机构名 组织 组织名",
    Role.PLACE: "loc location gpe gsp place geo country city address ns 地 地名 地点",
}
_ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}


@lru_cache(maxsize=4096)
def role_of(label: str) -> Role:
    """By the usual spellings, such as PER, Person-Name or GPE.NAM; any other type is OTHER."""
    return _ROLES.get(re.split(r"[-._/ ]", label.casefold())[0], Role.OTHER)
