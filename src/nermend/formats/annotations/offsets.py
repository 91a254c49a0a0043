"""From marks on a raw text to mentions and names."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

from nermend.core import InputError
from nermend.core.annotations import Annotated
from nermend.core.display import counted
from nermend.formats.annotations.counting import CountedText, Pieces, fitted
from nermend.formats.annotations.drafts import Draft, Mark, Omission, check_few
from nermend.formats.prose import TOKEN, Offsets
from nermend.formats.records import Record, Stretch
from nermend.formats.source import Source
from nermend.formats.texts import CHECK_OFFSETS, cut_at, lines_of, split, text_record


class Names(NamedTuple):
    record: Record
    text: CountedText
    stretches: dict[Hashable, Stretch]
    """The name that each mark became."""


def on_text(
    draft: Draft, raw: str, *, is_sgml: bool = False, pieces: Pieces | None = None
) -> Annotated:
    """Finish a draft whose marks count characters of ``raw``."""
    text, misfits = fitted(raw, draft.marks, is_sgml=is_sgml, pieces=pieces)
    total = len(draft.marks)
    check_few(draft.drop(misfits), total)

    cuts = {
        cut
        for mark in draft.marks.values()
        for cut in (*text.place(*mark[:2]), *(text.place(*mark.head) if mark.head else ()))
    }
    sentences = cut_at(cuts, split(text.text))
    starts = [start for sentence in sentences for start, _ in sentence]

    def tokens(start: int, end: int) -> Offsets:
        start, end = text.place(start, end)
        return bisect_left(starts, start), bisect_left(starts, end)

    for key, mark in draft.marks.items():
        start, end = tokens(mark.start, mark.end)
        head = mark.head and tokens(*mark.head)
        draft.marks[key] = mark._replace(start=start, end=end, head=head)
    return draft.finish([text.text[a:b] for a, b in sentence] for sentence in sentences)


def names_on_text(
    source: Source,
    marks: Mapping[Hashable, Mark],
    raw: str,
    *,
    is_sgml: bool = False,
    pieces: Pieces | None = None,
    path: Path | None = None,
) -> Names:
    """Read marks as names. Where a rare one differs from its quote, its offsets are trusted.

    ``path`` is the file of the marks, if that is not the source.
    """
    text, misfits = fitted(raw, marks, is_sgml=is_sgml, pieces=pieces)
    placed = {key: Stretch(*text.place(*mark[:2]), mark.label) for key, mark in marks.items()}
    names = {
        key: name
        for key, name in placed.items()
        if name.end <= len(text.text) and TOKEN.search(text.text, name.start, name.end)
    }
    wrong = [key for key in misfits if marks[key].quote.strip() or placed[key].end > len(text.text)]
    if len(wrong) > len(marks) // 20:
        raise InputError(misfits[wrong[0]], CHECK_OFFSETS, line=marks[wrong[0]].line)
    for key, cause in list(misfits.items())[:1]:
        source.notes.append(
            f"{counted(len(misfits), 'name')} with offsets that do not fit, first at "
            f"{Omission(cause, path or source.path, marks[key].line)}. "
            "Each is read by its offsets, or left out if they cover no text."
        )
    scores = [marks[key].score for key in names]
    record, stretches = text_record(
        text.text, list(names.values()), lines_of(text.text), scores=scores
    )
    return Names(record, text, dict(zip(names, stretches, strict=True)))
