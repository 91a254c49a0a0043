"""The cues to a stretch of text being a name, and to its type.

Stored models hold cues by these names. Add new ones freely, but never change what one means.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from nermend.core.text import Tokens
from nermend.extraction.parse import MARGIN, Parse
from nermend.extraction.stretches import LONGEST_READ, Stretches
from nermend.languages import WordClasses, entry_key
from nermend.learning.features import Sheet, Vocabulary

FORM, CONTEXT, EDGE, DOCUMENT = "f", "c", "e", "d"
"""A cue's first letter says what it reads: the name, its sentence, where the two meet, or the
rest of its document."""


def cue_matrix(stretches: Stretches, vocabulary: Vocabulary, *, grow: bool = False) -> csr_array:
    sheet = Sheet(len(stretches), vocabulary, grow=grow)
    if stretches:
        _form(sheet, stretches)
        _setting(sheet, stretches)
        _document(sheet, stretches)
    return sheet.matrix()


def list_cues(parse: Parse, start: int, end: int) -> Iterator[tuple[str, str, str]]:
    """A stretch's matches in the word lists: how it matches, the word class, and the cue."""
    first, last, length = start + MARGIN, end + MARGIN - 1, end - start
    words = parse.lower[first : first + min(length, LONGEST_READ)]
    for name in parse.classes.get(entry_key(words), ()):
        yield "is", name, f"f.is {name} {parse.shapes[first][:1]}"
    for name in parse.opens[first]:
        yield "starts with", name, f"f.opens {name} {min(length, 4)}"
    for name in parse.closes[last]:
        yield "ends in", name, f"f.closes {name} {min(length, 2)}"


def _form(sheet: Sheet, each: Stretches) -> None:
    lower, shapes, first, last = each.lower, each.shapes, each.first, each.last
    classes, sizes = each.parses[0].classes, np.minimum(each.lengths, 2)
    sheet.mark(partial(_whole, classes), each.strings, shapes[first])
    sheet.mark(_outline, each.heads("shapes", 5), each.cases)
    sheet.mark("f.length {}", np.minimum(each.lengths, 8))
    sheet.mark(_first_word, lower[first], each.opens[first], np.minimum(each.lengths, 4))
    sheet.mark(partial(_last_word, classes), lower[last], each.closes[last], sizes)
    sheet.mark("f.first-shape {} {} {} {}", shapes[first], sizes, each.cases, each.starts == 0)
    sheet.mark("f.last-shape {} {} {}", shapes[last], sizes, each.cases)
    rows = np.flatnonzero(sizes > 1)
    sheet.mark("f.first2 {} {}", lower[first[rows]], lower[first[rows] + 1], rows=rows)
    sheet.mark("f.last2 {} {}", lower[last[rows] - 1], lower[last[rows]], rows=rows)
    rows, at = each.each_word()
    sheet.mark(_word, lower[at], each.opens[at], rows=rows)
    inner = (first[rows] < at) & (at < last[rows])
    sheet.mark(
        "f.inner {0}|f.inner-shape {1}", lower[at[inner]], shapes[at[inner]], rows=rows[inner]
    )


def _whole(classes: WordClasses, words: Tokens, shape: str) -> Iterator[str]:
    yield f"f.name {' '.join(words)}"
    for name in classes.get(entry_key(words), ()):
        yield f"f.is {name} {shape[:1]}"
    if len(words) == 1 and len(word := words[0]) > 1:
        yield f"f.letters {min(len(word), 6)} {shape}"
        for at in range(1, min(len(word) - 3, 8)):
            yield f"f.gram {word[at : at + 3]}"


def _outline(shapes: Tokens, case: str) -> Iterator[str]:
    yield f"f.form {' '.join(shapes)} {case}"


def _first_word(word: str, opens: Tokens, length: int) -> Iterator[str]:
    yield f"f.first {word}"
    if length > 1:
        yield f"f.first-of {word} {length}"
    for n in range(1, min(len(word), 5)):
        yield f"f.prefix {word[:n]}"
    for name in opens:
        yield f"f.opens {name} {length}"


def _last_word(classes: WordClasses, word: str, closes: Tokens, size: int) -> Iterator[str]:
    yield f"f.last {word}"
    for n in range(1, min(len(word), 5)):
        yield f"f.suffix {word[-n:]} {size}"
    for name in closes:
        yield f"f.closes {name} {size}"
    if "-" in word[1:-1]:
        stem, _, ending = word.rpartition("-")
        yield f"f.ending {ending}"
        yield from (f"f.stem {name}" for name in classes.get(stem, ()))


def _word(word: str, opens: Tokens) -> list[str]:
    return [f"f.word {word}", *(f"f.has {name}" for name in opens)]


def _setting(sheet: Sheet, each: Stretches) -> None:
    lower, shapes, first, last, cases = each.lower, each.shapes, each.first, each.last, each.cases
    before, after = first - 1, last + 1
    left, right = "c.before {1}|c.second-before {0}", "c.after {0}|c.second-after {1}"
    sheet.mark(left + "|c.before2 {0} {1}", lower[before - 1], lower[before])
    sheet.mark(right + "|c.after2 {0} {1}", lower[after], lower[after + 1])
    sheet.mark("c.around {} {}", lower[before], lower[after])
    sheet.mark("c.shapes-before {} {} {}", shapes[before - 1], shapes[before], cases)
    sheet.mark("c.shapes-after {} {} {}", shapes[after], shapes[after + 1], cases)
    sheet.mark("c.shapes-around {} {} {}", shapes[before], shapes[after], first == last)
    sheet.mark("e.left {} {} {} {}", shapes[before], shapes[first], cases, each.starts == 1)
    sheet.mark("e.right {} {} {}", shapes[last], shapes[after], cases)
    sheet.mark("e.left-word {} {}", lower[before], shapes[first])
    sheet.mark("e.right-word {} {}", shapes[last], lower[after])
    sheet.mark("e.left-words {} {}", lower[before], lower[first])
    sheet.mark("e.right-words {} {}", lower[last], lower[after])
    for template, classes, beside in (
        ("c.follows {0} {1:.1}", each.closes[before], shapes[before]),
        ("c.precedes {0} {1:.1}", each.opens[after], shapes[after]),
        ("c.follows2 {0} {1}", each.closes[before - 1], lower[before]),
        ("c.precedes2 {1} {0}", each.opens[after + 1], lower[after]),
    ):
        sheet.mark(partial(_for_each, template), classes, beside)
    outlines = [(parse.outline,) if parse.outline else () for parse in each.parses]
    sheet.mark(partial(_for_each, "c.outline {} {}"), outlines, each.starts + MARGIN)


def _document(sheet: Sheet, each: Stretches) -> None:
    documents = [parse.document for parse in each.parses]
    sheet.mark(partial(_for_each, "c.topic {}"), [document.opening for document in documents])
    for side, at in (("before", each.first), ("after", each.last)):
        words = zip(documents, each.lower[at].tolist(), strict=True)
        neighbours = [getattr(document, side).get(word, ()) for document, word in words]
        sheet.mark(partial(_for_each, f"d.{side} {{}}"), neighbours)


def _for_each(template: str, items: Tokens, *rest: object) -> list[str]:
    return [template.format(item, *rest) for item in items]
