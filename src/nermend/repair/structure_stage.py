"""The first stage: a name's structure, neighbours, record in training and N-best standing."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from scipy.special import log_expit

from nermend.core.text import Tokens
from nermend.extraction.lexicon import NO_NAME
from nermend.languages import WordClasses, entry_key
from nermend.learning.arrays import numbered, sums_by_key
from nermend.learning.features import Sheet
from nermend.repair.name_rules import mark_name_rules
from nermend.repair.opinions import mark_opinions
from nermend.repair.rivals import CEILING, Rivals
from nermend.repair.state import State


def structure_properties(state: State, sheet: Sheet) -> None:
    rivals = state.rivals
    extents = ["same" if how in ("own", "retyped") else how for how in rivals.hows]
    _habits(sheet, rivals, extents)
    _opinions(sheet, rivals, extents)
    _record(sheet, rivals)
    _standing(sheet, rivals)
    mark_name_rules(sheet, rivals)
    mark_opinions(sheet, rivals)


def _habits(sheet: Sheet, rivals: Rivals, extents: list[str]) -> None:
    """Where this tagger tends to go wrong: which edits, of which types, on which words."""
    each, labels, hows, sides = rivals.stretches, rivals.labels, rivals.hows, rivals.sides
    shapes, first, last, lengths = each.shapes, each.first, each.last, np.minimum(each.lengths, 4)
    sheet.mark(_edit, hows, labels, [name.old for name in rivals.names], rivals.known)
    sheet.mark(
        "case {0} {1}|length {0} {2}|typed-length {3} {2}", hows, each.cases, lengths, labels
    )
    sheet.mark("left {} {} {}", extents, shapes[first - 1], shapes[first])
    sheet.mark("right {} {} {}", extents, shapes[last], shapes[last + 1])
    sheet.mark("shape {} {} {} {}", labels, sides, shapes[first], np.minimum(lengths, 2))
    strings = [name.string for name in rivals.names]
    sheet.mark(partial(_string, each.parses[0].classes), strings, sides, labels)
    for place, at in {"before": first - 1, "first": first, "last": last, "after": last + 1}.items():
        sheet.mark(place + " {} {} {}", sides, labels, each.lower[at], value=0.5)
    lefts = {"before": first - 2, "left": first - 1, "first": first}
    for place, at in (lefts | {"last": last - 1, "right": last, "after": last + 1}).items():
        names = f"words {place} {{0}} {{1}}|words {place} {{0}} {{1}} {{2}}"
        sheet.mark(names, each.lower[at], each.lower[at + 1], labels, value=0.7)


def _edit(how: str, label: str, old: str, known: str) -> Iterator[str]:
    yield from ("name", f"type {label}", f"how {how}", f"how {how} {label}")
    yield from (f"how {how} {label} from {old}", f"same-type {how} {label == old}")
    yield from (f"familiar {how} {known}", f"familiar {how} {known} {label}")


def _string(classes: WordClasses, string: Tokens, side: str, label: str) -> Iterator[str]:
    yield f"string {side} {label} {' '.join(string[:8])}"
    for listed in classes.get(entry_key(string), ()):  # the paper's FamousName, by the lists
        yield f"is {listed} {label}"


def _opinions(sheet: Sheet, rivals: Rivals, extents: list[str]) -> None:
    """The structure model's opinions, each free to count for more or less in some situations."""
    odds = np.clip([name.name_odds for name in rivals.names], -CEILING, CEILING)
    whole, views = log_expit(odds), rivals.type_chances
    opinions = {
        "name-odds": odds / 2,
        "whole": whole / 2,
        "chance": 2 * np.exp(whole + views["sentence"]),
        **{view: np.maximum(views[view], -CEILING) / 2 for view in ("sentence", "form", "context")},
    }
    names = {"{name}": 1.0, "{name} {0}": 1.0, "{name} {1}": 0.5, "{name} type {2}": 0.5}
    sheet.measure(opinions, rivals.known, extents, rivals.labels, names=names)


def _record(sheet: Sheet, rivals: Rivals) -> None:
    """How the same string was labelled in the labelled text: the paper's FamousName."""
    known = [row for row, known in enumerate(rivals.known) if known == "known"]
    for key in ("written", "caseless"):
        found = []
        for row in known:
            name = rivals.names[row]
            lexicon = name.place.knowledge.lexicon
            look_up = lexicon.written if key == "written" else lexicon.in_any_case
            if counts := look_up(name.words):
                found.append((row, *_tally(counts, name.span.label)))
        rows, same, plain, total = np.array(found, dtype=np.intp).reshape(-1, 4).T
        amounts = {"same": same, "other": total - same - plain, "plain": plain}
        sheet.measure({f"{key} {part}": np.log1p(n) for part, n in amounts.items()}, rows=rows)
        hows, sides = (np.array(column)[rows] for column in (rivals.hows, rivals.sides))
        sheet.mark(f"{key} share|{key} share {{}}", hows, rows=rows, value=same / (total + 0.5))
        is_long = rivals.stretches.lengths[rows] > 1
        sheet.mark(key + " {} {} {} {}", sides, same > 0, same == total, is_long, rows=rows)


def _tally(counts: Mapping[str, int], label: str) -> tuple[int, int, int]:
    return counts.get(label, 0), counts.get(NO_NAME, 0), sum(counts.values())


def _standing(sheet: Sheet, rivals: Rivals) -> None:
    """Its place in the tagger's N-best list: the paper's HMMMargin and Voting, and their kin."""
    found = [
        (
            row,
            listing.margin,
            *listing.names.get((span.start, span.end, span.label), listing.absent),
        )
        for row, (place, span, *_) in enumerate(rivals.names)
        if (listing := place.listing)
    ]
    if not found:
        return
    numbers, margins, ranks, leads, shares, chances, flat = np.array(found).T
    rows, each = numbers.astype(np.intp), rivals.stretches
    columns = rivals.sides, rivals.hows, rivals.known, rivals.labels, each.cases
    sides, hows, known, labels, cases = (np.array(column, dtype=object)[rows] for column in columns)
    bands = np.digitize(ranks, [0, 1, 2, 4, 8])
    sheet.mark("rank {0}|listed {1} {2}", bands, ranks >= 0, hows, rows=rows)
    amounts = {"margin": np.log1p(margins), "voting": shares, "listed chance": chances}
    sheet.measure(amounts, sides, names={"{name} {0}": 1.0}, rows=rows)
    sheet.mark("lead {} {}", sides, ranks >= 0, rows=rows, value=leads / 4)
    near = "near lead|near lead {0}|near lead type {1}|near lead case {2}"
    sheet.mark(near, known, labels, cases, rows=rows, value=np.clip(leads, -4, 4) / 2)

    # A name that no candidate has may still share its extent, or one end, with some that do.
    types, distinct = numbered(labels.tolist())
    first, last = each.first[rows], each.last[rows]
    parts = {"extent": first * len(each.lower) + last, "start": first, "end": last}
    parts |= {f"typed {end}": parts[end] * len(distinct) + types for end in ("start", "end")}
    summed = {"name": flat} | {part: sums_by_key(key, flat, key) for part, key in parts.items()}
    sheet.measure(summed, names={"listed {name}": 2.0}, rows=rows)
    logs = {part: np.log(chance + 0.005) for part, chance in summed.items()}
    sheet.measure(logs, names={"listed log {name}": 0.5}, rows=rows)
