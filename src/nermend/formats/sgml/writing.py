"""Writing SGML: new files, and old ones with other names."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from html import escape
from operator import itemgetter
from typing import NamedTuple

from nermend.formats.format import Target
from nermend.formats.records import Record, Stretch
from nermend.formats.revisions import revised, spliced
from nermend.formats.sgml.paragraphs import Paragraph, Tag, retyped
from nermend.formats.sgml.reading import Raw
from nermend.formats.texts import on_its_own, unwritable

_KINDS = dict.fromkeys(("DATE", "TIME", "DURATION"), "TIMEX") | dict.fromkeys(
    ("MONEY", "PERCENT", "CARDINAL", "MEASURE"), "NUMEX"
)
_DOCUMENT = "<DOC>\n<TEXT>\n", "</TEXT>\n</DOC>\n"

_Pair = tuple[Tag, Tag]


class Dialect(NamedTuple):
    """How the tags of a name are spelt."""

    opening: str
    closing: str

    def write(self, records: Iterable[Record], target: Target) -> Iterator[str]:
        is_open = False
        for record in (part for each in records for part in each.by_sentence()):
            if record.markers or not is_open:
                yield _DOCUMENT[1] * is_open + _DOCUMENT[0]
                is_open = True
            if record.sentences:
                (text, _, _), names = on_its_own(record)
                paragraph = Paragraph(1, "S")
                for sign in text:
                    paragraph.add(escape(sign, quote=False), sign)
                pairs = [self._tags(record, paragraph, name) for name in names]
                yield f"<s>{_marked(record, paragraph, pairs)}</s>\n"
        yield _DOCUMENT[1]

    def edit(self, records: Iterable[Record], target: Target) -> Iterator[str]:
        for record in records:
            raw: Raw = record.raw
            yield self._revised(record, raw) if record.is_edited else "".join(raw.paragraph.raw)

    def _revised(self, record: Record, raw: Raw) -> str:
        heirs, added = revised(raw.stretches, record.stretches)
        pairs = [self._tags(record, raw.paragraph, name, raw.lead) for name in added]
        for (_, opening, closing), old, heir in zip(
            raw.paragraph.names, raw.stretches, heirs, strict=True
        ):
            if heir is None:
                continue
            if heir[:2] != old[:2] or _KINDS.get(heir.label) != _KINDS.get(old.label):
                opening, closing = self._tags(record, raw.paragraph, heir, raw.lead)
            elif heir != old:
                opening = Tag(retyped(opening.spelling, _label(record, heir)), opening.at)
            pairs.append((opening, closing))
        return _marked(record, raw.paragraph, pairs)

    def _tags(self, record: Record, paragraph: Paragraph, name: Stretch, lead: int = 0) -> _Pair:
        kind = _KINDS.get(name.label, "ENAMEX")
        values = {"upper": kind, "lower": kind.lower(), "label": _label(record, name)}
        places, start, end = paragraph.places, lead + name.start, lead + name.end
        first = places[bisect_right(places, start, key=itemgetter(0)) - 1]
        last = places[bisect_left(places, end, key=itemgetter(0))]
        return (
            Tag(self.opening.format_map(values), first[1] + start - first[0]),
            Tag(self.closing.format_map(values), last[1] + end - last[0]),
        )


MUC_TAGS = Dialect('<{upper} TYPE="{label}">', "</{upper}>")
IEER_TAGS = Dialect('<b_{lower} type="{label}">', "<e_{lower}>")


def _label(record: Record, name: Stretch) -> str:
    if "|" in name.label:
        raise unwritable(record, "a type with | in it")
    return escape(name.label)


def _marked(record: Record, paragraph: Paragraph, pairs: Iterable[_Pair]) -> str:
    tags: list[Tag] = []
    waiting: list[Tag] = []
    for opening, closing in sorted(pairs, key=lambda pair: (pair[0].at, -pair[1].at)):
        while waiting and waiting[-1].at <= opening.at:
            tags.append(waiting.pop())
        if waiting and waiting[-1].at < closing.at:
            raise unwritable(record, "names that overlap without one being inside the other")
        tags.append(opening)
        waiting.append(closing)
    edits = ((at, at, spelling) for spelling, at in (*tags, *reversed(waiting)))
    return spliced("".join(paragraph.markup), edits)
