import html
import json
import random
import sys

import pytest

from nermend.formats.answers import place_answer

TYPES = ("PER", "LOC", "ORG")
TEXT = "Ada Byron left Oslo for the Bank of Oslo, said Ada."


def found(answer, text=TEXT, types=TYPES):
    placement = place_answer(text, answer, types)
    assert placement.is_readable
    placed = [f"{text[e.start : e.end]}@{e.start}:{e.label}" for e in placement.entities]
    return placed + [f"{each.text}?:{each.label}" for each in placement.unplaced]


FILLERS = ["left", "met", "🙂", "👩‍🔬", "在", "了", ",", "AT&T's", "(", ")", "3.5", "<", "\n", '"']
NAMES = {
    "PER": ["Ada", "Zoë Berg", "林小雨", "O'Neil"],
    "LOC": ["Oslo", "São Tomé", "白石市"],
    "ORG": ["R&D Labs", "青河大学", "Kestrel"],
}


def random_text(rng, *, nests):
    """Parts that are plain words or (text, type, inner part). Names repeat."""
    parts = []
    for _ in range(rng.randint(1, 8)):
        label = rng.choice(TYPES)
        if nests and rng.random() < 0.2:
            parts.append(("Bank of ", "ORG", ("Brisa", "LOC", None)))
        else:
            parts.append((rng.choice(NAMES[label]), label, None))
        parts += (f" {word} " for word in rng.choices(FILLERS, k=rng.randint(1, 3)))
    return parts


def render(parts, mark=lambda text, label: text, escape=str):
    def one(part):
        if isinstance(part, str):
            return escape(part)
        text, label, inner = part
        return mark(escape(text) + (one(inner) if inner else ""), label)

    return "".join(map(one, parts))


def entities_of(parts):
    entities, at = [], 0
    for part in parts:
        end = at + len(render([part]))
        if not isinstance(part, str):
            entities.append((at, end, part[1]))
            entities += [(at + len(part[0]), end, part[2][1])] if part[2] else []
        at = end
    return entities


def quotes(parts):
    text = render(parts)
    return [(text[start:end], label) for start, end, label in entities_of(parts)]


def by_type(parts):
    return {label: [q for q, own in quotes(parts) if own == label] for label in TYPES}


def token_lines(parts):
    for part in parts:
        for at, word in enumerate(render([part]).split()):
            yield f"{word}: " + ("O" if isinstance(part, str) else f"{'BI'[at > 0]}-{part[1]}")


STYLES = {
    "objects": lambda p: [{"text": q, "type": label} for q, label in quotes(p)],
    "json": lambda p: json.dumps({"entities": [{"entity": q, "label": t} for q, t in quotes(p)]}),
    "python": lambda p: repr(quotes(p)),
    "distinct": lambda p: json.dumps(list(dict.fromkeys(quotes(p))), ensure_ascii=False),
    "by type": lambda p: f"```json\n{json.dumps(by_type(p), indent=2)}\n```",
    "langextract": lambda p: {
        "extractions": [{"extraction_class": t, "extraction_text": q} for q, t in quotes(p)]
    },
    "xml": lambda p: render(p, lambda text, label: f"<{label}>{text}</{label}>"),
    "html": lambda p: render(p, lambda x, t: f'<span class="{t}">{x}</span>', html.escape),
    "markdown": lambda p: render(p, lambda text, label: f"[{text}]({label})"),
    "bars": lambda p: render(p, lambda text, label: f"[ {text} | {label} ]"),
    "at signs": lambda p: render(p, lambda text, label: f"@@{text}##{label}"),
    "lines": lambda p: "\n".join(f"- {q} ({label})" for q, label in quotes(p)),
    "type lines": lambda p: "\n".join(
        f"{t}: {', '.join(q) or 'none'}" for t, q in by_type(p).items()
    ),
    "table": lambda p: (
        "| Entity | Type |\n|-|-|\n" + "\n".join(f"| {q} | {t} |" for q, t in quotes(p))
    ),
    "flat bold": lambda p: render(p, lambda text, label: f"**{text}** ({label})"),
    "flat tokens": lambda p: "\n".join(token_lines(p)),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("types", [TYPES, ()])
def test_known_entities_come_back(style, types):
    for seed in range(150):
        rng = random.Random(seed)
        parts = random_text(rng, nests=not style.startswith("flat"))
        answer = STYLES[style](parts)
        if isinstance(answer, str) and rng.random() < 0.5:
            answer = f"Sure! Here you are:\n\n{answer}\n\nI hope that this helps."
        placement = place_answer(render(parts), answer, types)
        assert [each[:3] for each in placement.entities] == sorted(entities_of(parts)), (
            seed,
            answer,
        )
        assert not (placement.unplaced or placement.is_looping), (seed, answer)


@pytest.mark.parametrize("style", STYLES)
def test_damaged_answers_give_entities_of_the_text(style):
    noise = [*"[]{}()<>\"'\\:,|*\n\0", "@@", "##", "```", "</PER>", "\\ud800", "9" * 5000, "&#0;"]
    for seed in range(150):
        rng = random.Random(seed)
        text = render(parts := random_text(rng, nests=True))
        answer = STYLES[style](parts)
        answer = answer if isinstance(answer, str) else json.dumps(answer)
        for _ in range(rng.randint(1, 5)):
            at, size = rng.randrange(len(answer) + 1), rng.choice([0, 1, 5, 1000])
            answer = answer[:at] + rng.choice(noise) + answer[at + size :]
        placement = place_answer(text, answer, rng.choice([TYPES, ()]))
        assert all(text[e.start : e.end].strip() and e.label for e in placement.entities)
        json.dumps([placement.entities, placement.unplaced], ensure_ascii=False).encode()


@pytest.mark.parametrize("style", ["json", "python", "by type", "xml", "html", "markdown", "lines"])
def test_an_answer_that_is_cut_short_invents_nothing(style):
    parts = [
        ("Zoë Berg", "PER", None),
        " left ",
        ("Oslo", "LOC", None),
        " for ",
        ("Kestrel", "ORG", None),
    ]
    answer, sizes = STYLES[style](parts), []
    for end in range(len(answer) + 1):
        placement = place_answer(render(parts), answer[:end], TYPES)
        assert {each[:3] for each in placement.entities} <= set(entities_of(parts)), answer[:end]
        assert not placement.unplaced, answer[:end]
        sizes.append(len(placement.entities))
    assert sizes == sorted(sizes)
    assert set(sizes) == {0, 1, 2, 3}


def steps(answer):
    """The lines of Python that placing it runs."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        place_answer(TEXT, answer, TYPES)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize(
    "unit",
    [
        '{"text": "Ada", "type": "PER"}, ',
        '[{"a":"b',
        "<PER>",
        "<PER>Ada</PER> ",
        "[Ada](PER)",
        "@@Ada",
        "Ada (PER)\n",
        "Ada (PER), ",
        "Ada: B-PER\n",
        "PER: Ada, ",
        "**Ada** ",
        "[",
        "{'a' ",
    ],
)
def test_work_is_linear_in_an_answers_length(unit):
    steps(unit * 50)  # imports
    size = 10_000 // len(unit)
    assert steps(unit * 3 * size) < 3.5 * steps(unit * size)


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        ("Oslo (LOC)", ["Oslo@15:LOC", "Oslo@36:LOC"]),
        ("Oslo (LOC)\nBank of Oslo (ORG)", ["Oslo@15:LOC", "Bank of Oslo@28:ORG"]),
        ("Oslo (LOC)\nOslo (ORG)", ["Oslo@15:LOC", "Oslo@36:ORG"]),
        ("Byron (LOC)\nAda Byron (PER)", ["Ada Byron@0:PER", "Byron@4:LOC"]),
        ("ada  byron (per)", ["Ada Byron@0:PER"]),
        ("Ada Biron (PER)", ["Ada Byron@0:PER"]),
        ("Olso (LOC)\nRon (PER)", ["Olso?:LOC", "Ron?:PER"]),
        ("Bank (Building)", ["Bank@28:Building"]),
        ("Persons:\n1. Ada Byron\nLOCs:\n- Paris", ["Ada Byron@0:Persons", "Paris?:LOC"]),
        ("Entity: Ada Byron, Type: PER", ["Ada Byron@0:PER"]),
        ("Ada/B-PER Byron/I-PER left/O", ["Ada Byron@0:PER"]),
        ("B-PER I-PER O O O O O O O O O", ["Ada Byron@0:PER"]),
        ("Ada:PER\nByron:PER\nleft:O\nOslo:O\nfor:O", ["Ada Byron@0:PER"]),
        ({"Ada Byron": "PER", "Bank": "other"}, ["Ada Byron@0:PER"]),
        ('{"PER": "Byron", "PER": "Bob"}', ["Byron@4:PER", "Bob?:PER"]),
        ("[{text: 'Byron', type: PER,},]", ["Byron@4:PER"]),
        ([{"type": "PER", "entities": ["Byron"]}], ["Byron@4:PER"]),
        ([{"text": "Oslo", "type": "LOC", "start": 36, "end": 40}], ["Oslo@36:LOC"]),
        ([{"text": "Oslo", "type": "LOC", "start": 33, "end": 37}], ["Oslo@36:LOC"]),
        ([[4, 9, "PER"], [90, 99, "PER"]], ["Byron@4:PER", "characters 90 to 99?:PER"]),
        ({"choices": [{"message": {"content": "Byron (PER)"}}], "model": "m"}, ["Byron@4:PER"]),
        ('<think>["Oslo", "LOC"]?</think>Byron (PER)', ["Byron@4:PER"]),
        ("Ada went from Oslo to the bank of <LOC>Oslo</LOC>", ["Oslo@36:LOC"]),
        (f"Input: {TEXT}\nOutput: <PER>Ada</PER> Byron left Oslo", ["Ada@0:PER"]),
        ("Ada <PER>By</PER>ron left <LOC>Paris</LOC>", ["Byron@4:PER", "Paris?:LOC"]),
        ('<p><entity type="LOC">Bank</entity></p>', ["Bank@28:LOC"]),
        ("PER: Byron; LOC: Bank", ["Byron@4:PER", "Bank@28:LOC"]),
        ("Byron: PER, Bank: LOC", ["Byron@4:PER", "Bank@28:LOC"]),
        ("(Byron, PER), (Bank, LOC)", ["Byron@4:PER", "Bank@28:LOC"]),
        ("entities:\n  - text: Byron\n    type: PER", ["Byron@4:PER"]),
        ("Bank - Place\nParis - Place", ["Bank@28:Place", "Paris?:Place"]),
        ({"tokens": ["Ada", "Byron"], "tags": ["B-PER", "I-PER"]}, ["Ada Byron@0:PER"]),
        ("[PER Ada Byron] left", ["Ada Byron@0:PER"]),
        ("@@Ada Byron## left", ["Ada Byron@0:ENTITY"]),
        ("<entity><text>Byron</text><type>PER</type></entity>", ["Byron@4:PER"]),
    ],
)
def test_rules(answer, wanted):
    assert found(answer) == wanted


@pytest.mark.parametrize(
    ("text", "answer", "wanted"),
    [
        ("US told us", "US (LOC)", ["US@0:LOC"]),
        ("Oslo-based in Oslo", "Oslo (LOC)", ["Oslo@14:LOC"]),
        ("Oslo-based", "Oslo (LOC)", ["Oslo@0:LOC"]),
        ("Zoe\u0308 O’Neil", "Zoë O'Neil (PER)", ["Zoe\u0308 O’Neil@0:PER"]),
        ("Flight 370152 left", "Flight 370153 (ORG)", ["Flight 370153?:ORG"]),
        ("in Paris, Texas", "LOC: Paris, Texas", ["Paris@3:LOC", "Texas@10:LOC"]),
        ("at Kestrel, Inc.", "ORG: Kestrel, Inc., Bo", ["Kestrel, Inc.@3:ORG", "Bo?:ORG"]),
        ("서울에 갔다", "서울 (LOC)", ["서울@0:LOC"]),
        ("see <b>Ada</b> [1]", "see <b><PER>Ada</PER></b> [1]", ["Ada@7:PER"]),
    ],
)
def test_rules_for_the_text(text, answer, wanted):
    assert found(answer, text) == wanted


def test_an_entity_without_a_type_has_the_only_one():
    for answer in ("@@Ada Byron## left", '["Ada Byron"]'):
        assert found(answer, types=["PER"]) == ["Ada Byron@0:PER"]


@pytest.mark.parametrize(
    "answer", ["[]", {}, {"PER": [], "LOC": None}, "None.", "There are no named entities.", TEXT]
)
def test_answers_that_find_nothing(answer):
    assert found(answer) == []


@pytest.mark.parametrize(
    "answer",
    [
        "",
        None,
        7,
        "I cannot help.",
        TEXT.replace("Byron", "Byron{PER}"),
        "Ada Byron (PER) left Oslo (LOC).",
        {"error": "Rate limit"},
        '[{"text": "Ad',
        "<think>Ada (PER)",
    ],
)
def test_unreadable_answers(answer):
    assert not place_answer(TEXT, answer, TYPES).is_readable


def test_a_loop_counts_once_and_keeps_the_best_score():
    answer = {"PER": [["Byron", 0.5], ["Byron", 0.9], *[["Bob", 0.1]] * 200]}
    placement = place_answer(TEXT, answer)
    assert placement.entities == ((4, 9, "PER", 0.9),)
    assert (placement.unplaced, placement.is_looping) == ((("Bob", "PER"),), True)
