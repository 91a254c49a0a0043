"""Reading people's answers, and checking that they belong to a study."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import located, quoted
from nermend.core.outputs import StrPath
from nermend.formats.files import format_of
from nermend.formats.folders import list_folder
from nermend.study.records import KEY_FILE, Key, Sheet, load

_AGAIN = "Give the file as the page downloaded it"


def read_sheets(key: Key, places: Iterable[StrPath]) -> list[Sheet]:
    """From files, and from the JSON files of folders. A file sent twice counts once."""
    found: dict[tuple[str, int], tuple[Path, Sheet]] = {}
    for path in _files(places):
        sheet = load(Sheet, path, _AGAIN)
        with located(path, whole=True):
            _check(key, sheet)
        other, kept = found.setdefault((identity(sheet.person), sheet.page), (path, sheet))
        if kept.answers != sheet.answers:
            raise InputError(
                f"{quoted(sheet.person)} answered page {sheet.page} differently in {other}",
                'Remove one of the two or, if they are two people, change one\'s "person"',
                path,
            )
    return [sheet for _, sheet in found.values()]


def identity(person: str) -> str:
    """A name is typed afresh on each page."""
    return " ".join(normalize("NFKC", person).casefold().split())


def _files(places: Iterable[StrPath]) -> Iterator[Path]:
    for place in map(Path, places):
        if not place.is_dir():
            yield place
        elif found := [
            p for p in list_folder(place).files if format_of(p) == ".json" and p.name != KEY_FILE
        ]:
            yield from found
        else:
            raise InputError("this folder holds no answers", "Put the .json files in it", place)


def _check(key: Key, sheet: Sheet) -> None:
    if sheet.study != key.study:
        cause = f"these answers are to study {quoted(sheet.study)}, not to {quoted(key.study)}"
        raise InputError(cause, "Score them with the folder that their page came from")
    if not 1 <= sheet.page <= len(key.pages):
        raise InputError(f"the study has no page {sheet.page}", _AGAIN)
    if not identity(sheet.person):
        raise InputError("the person has no name", _AGAIN)
    if len(sheet.answers) != (asked := len(key.pages[sheet.page - 1].questions)):
        given = counted(len(sheet.answers), "answer")
        raise InputError(f"this has {given}, but page {sheet.page} has {asked} items", _AGAIN)
    for number, answer in enumerate(sheet.answers, 1):
        if not answer.labels:
            raise InputError(f"item {number} has no label", _AGAIN)
        if unknown := answer.labels.difference(key.labels):
            cause = f"item {number} has {quoted(min(unknown))}, which the study does not offer"
            raise InputError(cause, _AGAIN)
