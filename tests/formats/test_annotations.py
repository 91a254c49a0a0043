"""The readers of APF, brat and JSON annotation."""

import gzip
import json
import random
import re
import runpy
import subprocess
import sys
from dataclasses import replace
from xml.sax.saxutils import escape

import pytest

from helpers import ROOT
from nermend.core import InputError
from nermend.core.annotations import AnnotatedDocument, Event, Form, Mention, Relation
from nermend.formats.annotations import read_annotations

TEXT = "Anna Berg leads Acme.\nShe resigned in Oslo.\n"
ANNA, ACME = Mention(0, 0, 2, "PER"), Mention(0, 3, 4, "ORG")
SHE, OSLO = Mention(1, 0, 1, "PER"), Mention(1, 3, 4, "GPE")
STORY = AnnotatedDocument(
    (("Anna", "Berg", "leads", "Acme", "."), ("She", "resigned", "in", "Oslo", ".")),
    (ANNA, ACME, SHE, OSLO),
    (Relation("ORG-AFF.Employment", ANNA, ACME),),
    (Event(Mention(1, 1, 2, "Personnel.End-Position"), (("Person", SHE), ("Place", OSLO))),),
    ((ANNA, SHE),),
)

ANN = """\
T1\tPER 0 9\tAnna Berg
T2\tORG 16 20\tAcme
T3\tPER 22 25\tShe
T4\tGPE 38 42\tOslo
T5\tPersonnel.End-Position 26 34\tresigned
R1\tORG-AFF.Employment Arg2:T2 Arg1:T1\t
E1\tPersonnel.End-Position:T5 Person:T3 Place:T4
*\tCoreference T3 T1
A1\tNegation E1
N1\tReference T4 Wikipedia:1\tOslo
#1\tAnnotatorNotes T1\tthe founder
"""


def charseq(name, start, text):
    last = start + len(text) - 1
    return f'<{name}><charseq START="{start}" END="{last}">{text}</charseq></{name}>'


def entity(label, *mentions):
    inner = "".join(
        f'<entity_mention ID="{key}" TYPE="{form}">{"".join(parts)}</entity_mention>\n'
        for key, form, *parts in mentions
    )
    return f'<entity ID="e-{mentions[0][0]}" TYPE="{label}">\n{inner}</entity>\n'


def apf(*items):
    return (
        '<?xml version="1.0"?>\n<!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">\n'
        f'<source_file URI="a.sgm">\n<document DOCID="a">\n{"".join(items)}</document>\n'
        "</source_file>\n"
    )


SGM = f'<DOC>\n<TEXT kind="two\nlines">\n{TEXT}</TEXT>\n</DOC>\n'
ENTITIES = [
    entity(
        "PER",
        ("m1", "NAM", charseq("extent", 2, "Anna Berg"), charseq("head", 7, "Berg")),
        ("m3", "PRO", charseq("extent", 24, "She")),
    ),
    entity("ORG", ("m2", "NOM", charseq("extent", 18, "Acme"))),
    entity("GPE", ("m4", "PRE", charseq("extent", 40, "Oslo"))),
]
LINKS_2005 = f"""\
<relation ID="r" TYPE="ORG-AFF" SUBTYPE="Employment"><relation_mention ID="r1">
<relation_mention_argument REFID="m2" ROLE="Arg-2"/>
<relation_mention_argument REFID="m1" ROLE="Arg-1"/>
<relation_mention_argument REFID="m4" ROLE="Time-Within"/>
</relation_mention></relation>
<relation ID="s" TYPE="METONYMY"/>
<event ID="v" TYPE="Personnel" SUBTYPE="End-Position"><event_mention ID="v1">
{charseq("anchor", 28, "resigned")}
<event_mention_argument REFID="m3" ROLE="Person"/>
<event_mention_argument REFID="m4" ROLE="Place"/>
</event_mention></event>
"""
LINKS_2004 = f"""\
<relation ID="r" TYPE="ORG-AFF" SUBTYPE="Employment"><relation_mention ID="1">
<rel_mention_arg ENTITYMENTIONID="m1" ARGNUM="1"/><rel_mention_arg ENTITYMENTIONID="m2" ARGNUM="2"/>
</relation_mention></relation>
<event ID="v" TYPE="Personnel.End-Position"><event_mention ID="m1" TYPE="SEN">
{charseq("anchor", 28, "resigned")}
<event_mention_participant ENTITYID="e-m1" ENTITYMENTIONID="m3" ROLE="Person"/>
<event_mention_participant ENTITYID="e-m4" ENTITYMENTIONID="m4" ROLE="Place"/>
</event_mention></event>
"""

TOKENS = [token for sentence in STORY.sentences for token in sentence]
WIKIEVENTS = {
    "doc_id": "a",
    "tokens": TOKENS,
    "sentences": [[[[token, 0, 0] for token in each], ""] for each in STORY.sentences],
    "entity_mentions": [
        {"id": "m1", "entity_type": "PER", "start": 0, "end": 2, "text": "Anna Berg"},
        {"id": "m2", "entity_type": "ORG", "start": 3, "end": 4, "text": "Acme"},
        {"id": "m3", "entity_type": "PER", "start": 5, "end": 6, "text": "She"},
        {"id": "m4", "entity_type": "GPE", "start": 8, "end": 9, "text": "Oslo"},
    ],
    "relation_mentions": [
        {
            "relation_type": "ORG-AFF",
            "relation_subtype": "ORG-AFF:Employment",
            "arguments": [
                {"entity_id": "m2", "role": "Arg-2"},
                {"entity_id": "m1", "role": "Arg-1"},
            ],
        }
    ],
    "event_mentions": [
        {
            "event_type": "Personnel:End-Position",
            "trigger": {"start": 6, "end": 7, "text": "resigned"},
            "arguments": [
                {"entity_id": "m3", "role": "Person"},
                {"entity_id": "m4", "role": "Place"},
            ],
        }
    ],
    "clusters": [["m3", "m1"], ["m2"]],
}
DYGIE = {
    "sentences": STORY.sentences,
    "ner": [[[0, 1, "PER"], [3, 3, "ORG"]], [[5, 5, "PER"], [8, 8, "GPE"]]],
    "relations": [[[0, 1, 3, 3, "ORG-AFF.Employment"]], []],
    "events": [[], [[[6, "Personnel.End-Position"], [5, 5, "Person"], [8, 8, "Place"]]]],
    "clusters": [[[0, 1], [5, 5]]],
}
SPERT = {
    "tokens": STORY.sentences[0],
    "entities": [{"type": "PER", "start": 0, "end": 2}, {"type": "ORG", "start": 3, "end": 4}],
    "relations": [{"type": "ORG-AFF.Employment", "head": 0, "tail": 1}],
}

SAMPLES = {
    "brat": {"a.ann": ANN, "a.txt": TEXT},
    "apf2005": {"a.apf.xml": apf(*ENTITIES, LINKS_2005), "a.sgm": SGM},
    "apf2004": {"a.apf.xml": apf(*ENTITIES, LINKS_2004), "a.sgm": SGM},
    "wikievents": {"a.jsonl": json.dumps(WIKIEVENTS) + "\n"},
    "dygie": {"a.jsonl": json.dumps(DYGIE) + "\n"},
    "spert": {"a.json": json.dumps([SPERT], indent=1)},
}


@pytest.fixture
def read(tmp_path):
    """Write files, and read the first."""

    def run(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_annotations(tmp_path / next(iter(files)), **options)

    return run


def words(document, mention):
    return " ".join(document.sentences[mention.sentence][mention.start : mention.end])


def standoff(text, *names, label="X"):
    """A T line for the first occurrence of each name."""
    return "".join(
        f"T{at}\t{label} {text.index(name)} {text.index(name) + len(name)}\t{name}\n"
        for at, name in enumerate(names, start=1)
    )


@pytest.mark.parametrize("style", ["brat", "wikievents", "dygie"])
def test_formats_agree(style, read):
    assert read(SAMPLES[style]) == (STORY,)


def test_spert_makes_a_document_of_each_sentence(read):
    first = AnnotatedDocument(STORY.sentences[:1], (ANNA, ACME), STORY.relations)
    assert read({"a.json": json.dumps([SPERT, SPERT])}) == (first, first)


@pytest.mark.parametrize("style", ["apf2004", "apf2005"])
def test_apf_gives_heads_and_forms(style, read):
    anna, she = ANNA._replace(form=Form.NAME, head=(1, 2)), SHE._replace(form=Form.PRONOUN)
    acme = ACME._replace(form=Form.NOMINAL)
    assert read(SAMPLES[style]) == (
        replace(
            STORY,
            mentions=(anna, acme, she, OSLO),
            relations=(Relation("ORG-AFF.Employment", anna, acme),),
            events=(Event(STORY.events[0].trigger, (("Person", she), ("Place", OSLO))),),
            chains=((anna, she),),
        ),
    )


def test_apf_counts_entities_as_written_and_reads_values(read):
    firm = entity("ORG", ("m", "NAM", charseq("extent", 0, "AT&amp;T")))
    time = f'<timex2 ID="t"><timex2_mention ID="t1">{charseq("extent", 14, "today")}'
    xml = apf(firm, time, "</timex2_mention></timex2>")
    (document,) = read({"a.apf.xml": xml, "a.sgm": "<DOC>AT&amp;T fell <B>today</B>.</DOC>"})
    assert document.sentences == (("AT&T", "fell", "today", "."),)
    assert document.mentions == (Mention(0, 0, 1, "ORG", Form.NAME), Mention(0, 2, 3, "TIME"))


def test_apf_neither_opens_a_dtd_nor_expands_entities(read, tmp_path):
    files = {**SAMPLES["apf2005"], "apf.v5.1.1.dtd": '<!ENTITY firm "Acme">', "firm": "Acme"}
    xml = files["a.apf.xml"].replace(">Acme<", ">&firm;<")
    external = f'[<!ENTITY firm SYSTEM "{tmp_path / "firm"}">]'
    for subset in ("", external, '[<!ENTITY firm "&firm;">]'):
        with pytest.raises(InputError, match="'firm', and those are not expanded"):
            read({**files, "a.apf.xml": xml.replace('.dtd">', f'.dtd" {subset}>')})


@pytest.mark.parametrize("style", SAMPLES)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n \r\n",
        lambda text: text.rstrip(),
    ],
    ids=["bom", "crlf", "cr", "windows", "unended"],
)
def test_files_as_people_save_them(style, save, read):
    assert read({name: save(text) for name, text in SAMPLES[style].items()}) == read(SAMPLES[style])


@pytest.mark.parametrize("style", SAMPLES)
def test_encodings_and_gzip(style, read):
    files = {f"{name}.gz": gzip.compress(t.encode("utf-16")) for name, t in SAMPLES[style].items()}
    assert read(files, encoding="utf-16") == read(SAMPLES[style])


@pytest.mark.parametrize(
    ("counted", "saved"),
    [
        ("Hi.\r\nHi.\r\nAnna", "Hi.\r\nHi.\r\nAnna"),
        ("Hi.\r\nHi.\r\nAnna", "Hi.\nHi.\nAnna"),
        ("\ufeffHi Anna", "\ufeffHi Anna"),
        ("\ufeffHi Anna", "\ufeff\ufeffHi Anna"),
        ("xx xx Anna", "😀 😀 Anna"),
    ],
)
def test_the_quotes_show_how_offsets_count(counted, saved, read):
    (document,) = read({"a.ann": standoff(counted, "Anna"), "a.txt": saved})
    assert [words(document, each) for each in document.mentions] == ["Anna"]


def test_mentions_split_tokens_and_join_sentences(read):
    text = "A Paris-based firm bought Yahoo! Japan today. It grew."
    (document,) = read({"a.ann": standoff(text, "Paris", "Yahoo! Japan"), "a.txt": text})
    assert [" ".join(each) for each in document.sentences] == [
        "A Paris -based firm bought Yahoo ! Japan today .",
        "It grew .",
    ]
    assert document.mentions == (Mention(0, 1, 2, "X"), Mention(0, 5, 8, "X"))


@pytest.mark.parametrize("name", ["0 2;3 4\t王小 明", "0 4\t王小\n明", "0 4\t王小\r\n明"])
def test_chinese_mention_across_a_line_break(name, read):
    ann = f"T1\tPerson-Name {name}\nT2\tPerson-Pronoun 7 8\t他\nR1\tCoref Arg1:T2 Arg2:T1\n"
    (document,) = read({"a.ann": ann, "a.txt": "王小\n明来了。他笑了。"})
    assert document.sentences == (tuple("王小明来了。"), tuple("他笑了。"))
    assert document.chains == (
        (
            Mention(0, 0, 3, "Person-Name", Form.NAME),
            Mention(1, 0, 1, "Person-Pronoun", Form.PRONOUN),
        ),
    )


def test_wrapped_paragraphs_without_blank_lines_keep_their_sentences(read):
    long = "王" + "走" * 19 + "\n了很久。\n"
    text = (long + "好。\n") * 3
    (document,) = read({"a.ann": standoff(text, "王"), "a.txt": text})
    assert list(map(len, document.sentences)) == [24, 2] * 3


def test_brat_chains_merge_and_events_nest(read):
    text = "Al said Bo and Cy met."
    ann = standoff(text, "Al", "Bo", "Cy", "met", "said") + (
        "E2\tSay:T5 Arg1:T1 Arg2:E1\nE1\tMeet:T4 Entity:T2 Entity2:T3\n"
        "*\tEquiv T3 T2\n*\tEquiv T1 T2\nR1\tBefore Arg1:E1 Arg2:E2\n"
    )
    omissions = []
    (document,) = read({"a.ann": ann, "a.txt": text}, omissions=omissions)
    assert document.chains == (document.mentions,)
    assert [[(r, words(document, m)) for r, m in e.arguments] for e in document.events] == [
        [("Arg1", "Al"), ("Arg2", "met")],
        [("Entity", "Bo"), ("Entity", "Cy")],
    ]
    assert [each.line for each in omissions] == [10]


def test_a_slip_is_left_out_and_reported_but_tidied_punctuation_is_kept(read):
    omissions = []
    files = {"a.ann": ANN.replace("16 20", "15 19") + "T6\tX 38 43\tOslo!\n", "a.txt": TEXT}
    (document,) = read(files, omissions=omissions)
    assert document.mentions == (ANNA, SHE, OSLO, Mention(1, 3, 5, "X"))
    assert document.relations == ()
    (omission,) = omissions
    assert str(omission).endswith("a.ann:2: the text from offset 15 to 19 is 'Acm', not 'Acme'")


def test_a_slip_in_a_short_json_document_is_judged_against_the_whole_file(read):
    slip = {"id": 1, "entity_type": "PER", "start": 0, "end": 1, "text": "Bo"}
    lines = [WIKIEVENTS, {"tokens": ["Al"], "entity_mentions": [slip]}]
    omissions = []
    documents = read({"a.jsonl": "\n".join(map(json.dumps, lines))}, omissions=omissions)
    assert documents == (STORY, AnnotatedDocument((("Al",),)))
    assert [each.line for each in omissions] == [2]


@pytest.mark.parametrize("style", ["wikievents", "dygie", "spert"])
@pytest.mark.parametrize("number", [r"\g<0>.0", r'"\g<0>"'])
def test_numbers_and_types_as_spreadsheets_write_them(style, number, read):
    ((name, text),) = SAMPLES[style].items()
    text = re.sub(r"(?<=[ \[])\d+", number, text).replace('"PER"', '" PER "')
    assert read({name: text}) == read(SAMPLES[style])


@pytest.mark.parametrize(("start", "cause"), [(6, "not 'Berg'"), (18, "outside its mention")])
def test_a_faulty_head_is_reported(start, cause, read):
    xml = apf(*ENTITIES).replace(charseq("head", 7, "Berg"), charseq("head", start, "Berg"))
    omissions = []
    (document,) = read({"a.apf.xml": xml, "a.sgm": SGM}, omissions=omissions)
    assert [words(document, each) for each in document.mentions] == ["Acme", "She", "Oslo"]
    assert [cause in each.cause for each in omissions] == [True]


def test_oneie_sentences_join_into_documents(read):
    def line(document, at, word, form):
        mention = {"id": at, "entity_type": "PER", "mention_type": form, "start": 0, "end": 1}
        record = {"doc_id": document, "sent_id": at, "tokens": [word, "left"]}
        return json.dumps({**record, "entity_mentions": [mention]}) + "\n"

    text = line("a", 0, "Al", "NAM") + line("a", 1, "He", "PRO") + line("b", 0, "Men", "NOM")
    assert [each.mentions for each in read({"a.json": text})] == [
        (Mention(0, 0, 1, "PER", Form.NAME), Mention(1, 0, 1, "PER", Form.PRONOUN)),
        (Mention(0, 0, 1, "PER", Form.NOMINAL),),
    ]


def test_a_folder_is_read_in_order_with_its_side_files(read, tmp_path):
    read(
        {
            "b/a.ann": standoff("Bo left.", "Bo"),
            "b/a.txt": "Bo left.",
            "b/._a.ann": b"\0",
            "b/empty.ann": "",
            "b/empty.txt": "",
            "a.jsonl": json.dumps({**WIKIEVENTS, "clusters": []}),
            "coref/a.jsonlines": json.dumps({"doc_key": "a", "clusters": [["m1", "m3"]]}),
            "types.json": json.dumps({"entities": {"PER": {}}, "relations": {}}),
            "README.txt": "Notes",
        }
    )
    (tmp_path / "b/loop").symlink_to(tmp_path)
    last = AnnotatedDocument((("Bo", "left", "."),), (Mention(0, 0, 1, "X"),))
    assert read_annotations(tmp_path) == (STORY, last)


@pytest.mark.parametrize(
    ("style", "old", "new", "cause", "line"),
    [
        ("brat", "Anna Berg leads", "Today Anna Berg leads", "5 of 5 annotations do not fit", 1),
        ("brat", "T2\tORG", "T1\tORG", "two annotations have the id 'T1'", 2),
        ("brat", "16 20", "20 16", "cannot be read", 2),
        ("brat", "Arg2:T2", "Arg2:T9", "refers to 'T9'", 6),
        ("brat", " Arg2:T2", "", "cannot be read", 6),
        ("brat", "A1\t", "a note ", "is not a brat annotation", 9),
        ("apf2005", "<DOC>", "<DOC>ab", "do not fit", 6),
        ("apf2005", "</document>", "", "not well-formed", 27),
        ("apf2005", 'START="18"', 'START="x"', "not a stretch", 10),
        ("apf2005", '"Arg-2"', '"Arg-1"', "one first and one second", 15),
        ("apf2005", 'REFID="m3"', 'REFID="m9"', "refers to 'm9'", 21),
        ("apf2005", "source_file", "corpus", "not APF", 3),
        ("wikievents", '["Anna", "Berg"', '["Berg"', "9 tokens, and 10 in its sentences", 1),
        ("wikievents", '"text": "', '"text": "x', "5 of 5 annotations do not fit", 1),
        ("wikievents", '"end": 9', '"end": 11', "not among tokens 0 to 9", 1),
        ("dygie", '[5, 5, "PER"]', '[0, 0, "PER"]', "not among tokens 5 to 9", 1),
        ("dygie", ']], []], "events"', ']]], "events"', "2 sentences, and relations for 1", 1),
        ("dygie", '"ner"', '"events"', "'events' twice", 1),
        ("dygie", "Anna", "\\ud800", "surrogate", 1),
        ("dygie", '"sentences"', '"text"', "without their text", 1),
        ("spert", '"tail": 1', '"tail": 2', "refers to 'entity 2'", 2),
        ("spert", '"start": 3', '"start": -1', "entities[1].start", 2),
        ("spert", '"tokens"', '"words"', "no known style", 2),
        ("spert", '"leads",', '"leads"', "JSON", 7),
        ("spert", "\n]", "", "end of the list", 29),
    ],
)
def test_refusals(style, old, new, cause, line, read):
    with pytest.raises(InputError) as caught:
        read({name: text.replace(old, new) for name, text in SAMPLES[style].items()})
    error = caught.value
    assert cause in error.cause
    assert (error.path.name, error.line) == (next(iter(SAMPLES[style])), line)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.ann": ANN}, "a.txt, is missing"),
        ({"a.txt": TEXT}, "not named like"),
        ({"a.json": ""}, "no annotation"),
        ({"a.json": "[" * 9}, "JSON"),
        ({"a.json": '{"a":' * 9999}, "JSON"),
        ({"a.ann": "王".encode("gbk"), "a.txt": ""}, "not UTF-8"),
    ],
)
def test_unusable_files(files, cause, read):
    with pytest.raises(InputError, match=cause):
        read(files)


@pytest.mark.parametrize("name", ["", "absent", "absent.json", "a" * 300])
def test_unusable_paths(name, tmp_path):
    with pytest.raises(InputError, match=r"no annotation|cannot read"):
        read_annotations(tmp_path / name)


@pytest.mark.parametrize("style", ["brat", "apf"])
def test_random_stretches_come_back_as_their_text(style, read):
    rng = random.Random(1)
    parts = ["Anna", "U.S.", "don't", "AT&T", "北京", "。", ". ", "é", "😀", " ", " ", "\n", "\n\n"]
    for _ in range(60):
        text = "x" + "".join(rng.choices(parts, k=30))
        stretches = [(0, 1), *(sorted(rng.sample(range(len(text) + 1), 2)) for _ in range(5))]
        names = [(a, b, text[a:b]) for a, b in stretches if text[a:b].strip()]
        if style == "brat":
            lines = (f"T{at}\tL{at} {a} {b}\t{name}\n" for at, (a, b, name) in enumerate(names))
            files = {"a.ann": "".join(lines), "a.txt": text}
        else:
            items = (
                entity(
                    f"L{at}", (at, "NAM", charseq("extent", len(escape(text[:a])), escape(name)))
                )
                for at, (a, _, name) in enumerate(names)
            )
            files = {"a.apf.xml": apf(*items), "a.sgm": f"<DOC>{escape(text)}</DOC>"}
        (document,) = read(files)
        assert "".join(map("".join, document.sentences)) == "".join(text.split())
        assert {
            each.label: words(document, each).replace(" ", "") for each in document.mentions
        } == {f"L{at}": "".join(name.split()) for at, (_, _, name) in enumerate(names)}


@pytest.mark.parametrize("style", SAMPLES)
def test_damaged_files_give_sound_documents_or_one_refusal(style, read):
    rng, outcomes = random.Random(2), set()
    noise = ["", "", *'0179-"<>&:;,[]{}\t\n\r 王\u2028\ufeff', "null", "9" * 30, "T1", "1.5"]
    for _ in range(300):
        files = dict(SAMPLES[style])
        name = rng.choice(list(files))
        at = rng.randrange(len(files[name]))
        files[name] = files[name][:at] + rng.choice(noise) + files[name][at + rng.randrange(3) :]
        try:
            documents = read(files)
        except InputError as error:
            assert error.path is not None
            outcomes.add("refused")
            continue
        outcomes.add("read")
        for document in documents:
            assert all(all(sentence) and sentence for sentence in document.sentences)
            for each in (*document.mentions, *(event.trigger for event in document.events)):
                first, last = each.head or (each.start, each.end)
                size = len(document.sentences[each.sentence])
                assert 0 <= each.start <= first < last <= each.end <= size
    assert outcomes == {"read", "refused"}


def test_the_manuals_examples_are_read(read):
    blocks = (ROOT / "docs/papers.md").read_text("utf-8").split("```json")[1:]
    documents = read({"a.json": "".join(block.split("```")[0] for block in blocks)})
    counts = [(len(d.relations), len(d.events), len(d.chains)) for d in documents]
    assert counts == [(1, 0, 0), (1, 1, 1), (1, 1, 1)]


def test_the_readers_import_no_numpy():
    code = "import sys, nermend.formats.annotations; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("corpus", "splits", "counts"),
    [
        ("conll04", [922, 231, 288], {"mentions": 5349, "relations": 2048}),
        ("re3d", [49, 10, 39], {"mentions": 4834, "relations": 1430}),
        ("wikievents", [15, 5, 20], {"mentions": 4929, "events": 710, "chains": 853}),
        ("litbank", [12, 3, 10], {"sentences": 2032, "mentions": 7259}),
        ("cec", [166, 33, 133], {"sentences": 2208, "events": 5953}),
        ("zh_literature", [43, 15, 84], {"mentions": 28722, "relations": 3015, "chains": 1630}),
    ],
)
def test_corpora(corpus, splits, counts, data):
    """The counts leave out repeated annotations, three blank mentions and one blank trigger."""
    loaded = runpy.run_path(str(ROOT / "benchmarks/annotated.py"))["load"](data, corpus)
    assert list(map(len, loaded)) == splits
    documents = [document for split in loaded for document in split]
    assert {key: sum(len(getattr(d, key)) for d in documents) for key in counts} == counts
