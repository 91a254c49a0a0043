"""What brat and APF share: a file of names, beside a file of text."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from nermend.core import InputError
from nermend.formats.annotations.drafts import Draft
from nermend.formats.annotations.reading import stem_of
from nermend.formats.format import Target
from nermend.formats.records import Record, Stretch
from nermend.formats.texts import on_its_own


def text_path(target: Target, ending: str, text_ending: str) -> Path:
    if not target.path.name.lower().removesuffix(".gz").endswith(ending):
        cause = f"this format is two files, NAME{ending} and NAME{text_ending}"
        raise InputError(cause, f"Give the output a name that ends in {ending}", target.path)
    return target.path.with_name(stem_of(target.path) + text_ending)


def lines_and_names(records: Iterable[Record]) -> Iterator[tuple[Record, str, list[Stretch]]]:
    """Each record's text, ending a line, and its names, which count from the start of that."""
    for record in records:
        if record.sentences:
            (text, _, _), names = on_its_own(record)
            yield record, text + "\n" * (not text.endswith("\n")), names


def links_in(draft: Draft) -> tuple[str, ...]:
    chains = [keys for keys, _ in draft.chains if len(keys) > 1]
    parts = {"relations": draft.relations, "events": draft.events, "coreference": chains}
    return tuple(name for name, found in parts.items() if found)
