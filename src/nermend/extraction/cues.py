"""The cues to a stretch of text being a name, and to its type.

Stored models hold cues by these names. Add new ones freely, but never change what one means.
"""

from collections.abc import Iterator

from nermend.extraction.parse import MARGIN, Parse
from nermend.languages import entry_key

FORM, CONTEXT, EDGE, DOCUMENT = "f", "c", "e", "d"
"""A cue's first letter says what it reads: the name, its sentence, where the two meet, or the
rest of its document."""

_LONGEST_READ = 16


def cues(parse: Parse, start: int, end: int) -> list[str]:
    first, last = start + MARGIN, end + MARGIN - 1
    listed = [cue for _, _, cue in list_cues(parse, start, end)]
    return [*_form(parse, first, last), *listed, *_setting(parse, first, last)]


def list_cues(parse: Parse, start: int, end: int) -> Iterator[tuple[str, str, str]]:
    """A stretch's matches in the word lists: how it matches, the word class, and the cue."""
    first, last, length = start + MARGIN, end + MARGIN - 1, end - start
    words = parse.lower[first : first + min(length, _LONGEST_READ)]
    for name in parse.classes.get(entry_key(words), ()):
        yield "is", name, f"f.is {name} {parse.shapes[first][:1]}"
    for name in parse.opens[first]:
        yield "starts with", name, f"f.opens {name} {min(length, 4)}"
    for name in parse.closes[last]:
        yield "ends in", name, f"f.closes {name} {min(length, 2)}"


def _form(parse: Parse, first: int, last: int) -> list[str]:
    lower, shapes, case = parse.lower, parse.shapes, parse.case
    stop = min(last + 1, first + _LONGEST_READ)
    length = min(last + 1 - first, 8)
    size = min(length, 2)
    head, tail = lower[first], lower[last]
    found = [
        f"f.name {' '.join(lower[first:stop])}",
        f"f.form {' '.join(shapes[first : first + min(length, 5)])} {case}",
        f"f.length {length}",
        f"f.first {head}",
        f"f.last {tail}",
        f"f.first-shape {shapes[first]} {size} {case} {first == MARGIN}",
        f"f.last-shape {shapes[last]} {size} {case}",
    ]
    if size > 1:
        found += [
            f"f.first2 {head} {lower[first + 1]}",
            f"f.last2 {lower[last - 1]} {tail}",
            f"f.first-of {head} {min(length, 4)}",
        ]
    elif len(head) > 1:
        found.append(f"f.letters {min(len(head), 6)} {shapes[first]}")
        found += [f"f.gram {head[at : at + 3]}" for at in range(1, min(len(head) - 3, 8))]
    for at in range(first, stop):
        found.append(f"f.word {lower[at]}")
        for name in parse.opens[at]:
            found.append(f"f.has {name}")
        if first < at < last:
            found += [f"f.inner {lower[at]}", f"f.inner-shape {shapes[at]}"]
    for n in (1, 2, 3, 4):
        if n < len(head):
            found.append(f"f.prefix {head[:n]}")
        if n < len(tail):
            found.append(f"f.suffix {tail[-n:]} {size}")
    if "-" in tail[1:-1]:
        stem, _, ending = tail.rpartition("-")
        found.append(f"f.ending {ending}")
        found += [f"f.stem {name}" for name in parse.classes.get(stem, ())]
    return found


def _setting(parse: Parse, first: int, last: int) -> list[str]:
    lower, shapes, case = parse.lower, parse.shapes, parse.case
    before, after = first - 1, last + 1
    found = [
        f"c.before {lower[before]}",
        f"c.after {lower[after]}",
        f"c.before2 {lower[before - 1]} {lower[before]}",
        f"c.after2 {lower[after]} {lower[after + 1]}",
        f"c.second-before {lower[before - 1]}",
        f"c.second-after {lower[after + 1]}",
        f"c.around {lower[before]} {lower[after]}",
        f"c.shapes-before {shapes[before - 1]} {shapes[before]} {case}",
        f"c.shapes-after {shapes[after]} {shapes[after + 1]} {case}",
        f"c.shapes-around {shapes[before]} {shapes[after]} {first == last}",
        f"e.left {shapes[before]} {shapes[first]} {case} {before == MARGIN}",
        f"e.right {shapes[last]} {shapes[after]} {case}",
        f"e.left-word {lower[before]} {shapes[first]}",
        f"e.right-word {shapes[last]} {lower[after]}",
        f"e.left-words {lower[before]} {lower[first]}",
        f"e.right-words {lower[last]} {lower[after]}",
    ]
    for name in parse.closes[before]:
        found.append(f"c.follows {name} {shapes[before][:1]}")
    for name in parse.opens[after]:
        found.append(f"c.precedes {name} {shapes[after][:1]}")
    for name in parse.closes[before - 1]:
        found.append(f"c.follows2 {name} {lower[before]}")
    for name in parse.opens[after + 1]:
        found.append(f"c.precedes2 {lower[after]} {name}")
    if parse.outline:
        found.append(f"c.outline {parse.outline} {first}")
    for word in parse.document.opening:
        found.append(f"c.topic {word}")
    for word in parse.document.before.get(lower[first], ()):
        found.append(f"d.before {word}")
    for word in parse.document.after.get(lower[last], ()):
        found.append(f"d.after {word}")
    return found
