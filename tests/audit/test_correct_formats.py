"""``correct`` changes the accepted labels and nothing else, in every format that can be edited.

Each format has a small writer here. Correcting what it wrote for the old entities must give, byte
for byte, what it writes for the new ones.
"""

import csv
import gzip
import io
import json
import re
from itertools import accumulate, count
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from nermend.audit import correct
from nermend.audit.decisions import fingerprint, sentence_places
from nermend.core import Document, Sentence
from nermend.formats import convert
from nermend.formats.registry import ENTRIES

TYPES = "PER", "LOC", "ORG"
WORDS = "Ada", "Zoë", "Cafe\u0301", "北京", "Port", "said", "of", "the", "1996", "Ümit", "left"


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    id: int
    is_inner: bool = False
    is_new: bool = False


class Line(NamedTuple):
    words: list
    gaps: list
    """What follows each word in a raw text. Where nothing does, an entity may end inside a word."""
    entities: list

    @property
    def text(self):
        return "".join(word + gap for word, gap in zip(self.words, self.gaps, strict=True))

    def marks(self, base=0):
        """Each entity's start, end, type and words in the raw text, and the entity itself."""
        sizes = (len(word + gap) for word, gap in zip(self.words, self.gaps, strict=True))
        starts = list(accumulate(sizes, initial=0))
        for each in self.entities:
            a, b = starts[each.start], starts[each.end] - len(self.gaps[each.end - 1])
            yield base + a, base + b, each.label, self.text[a:b], each

    def tags(self, scheme="BBII", inner=False):
        """``scheme`` has the prefixes of a lone token, and of the first, inner and last of more."""
        tags = ["O"] * len(self.words)
        for start, end, label, *_ in (e for e in self.entities if e.is_inner == inner):
            marks = scheme[1] + scheme[2] * (end - start - 2) + scheme[3]
            marks = scheme[0] if end - start == 1 else marks
            if scheme == "IIII" and start and tags[start - 1][2:] == label:
                marks = "B" + marks[1:]
            if scheme == "BBII" and start == 0:  # ill-formed, and not for us to mend
                marks = "I" + marks[1:] if label == "MISC" else marks
            tags[start:end] = [f"{mark}-{label}" for mark in marks]
        return tags


def review(rng, is_nested):
    """Some lines, the same lines corrected, and decisions that make the one of the other."""
    old, new, decisions, ids = [], [], [], count(1)
    for number in range(rng.randint(6, 9)):
        # Every line starts with two entities that touch, and the first line shows a scheme well.
        words, gaps = ["Ab", "Cd", "Ef", "Gh", "and"], [" "] * 5
        before = [Entity(0, 1, "MISC", next(ids)), Entity(1, 3, "ORG", next(ids))]
        before += [Entity(2, 3, "LOC", next(ids), True)] * is_nested
        before.append(Entity(3, 4, "ORG", next(ids)))
        after = list(before)
        for _ in range(rng.randint(1, 4)):
            at, size = len(words), rng.randint(1, 4)
            words += rng.choices(WORDS, k=size)
            gaps += rng.choices([" ", " ", "  ", ""], k=size)

            def some(id, at=at, size=size):
                start = rng.randrange(size)
                end = rng.randint(start + 1, size)
                return [Entity(at + start, at + end, rng.choice(TYPES), id)] * (rng.random() < 0.7)

            was, now = some(next(ids)), some(0)
            if was and now and was[0].start < now[0].end and now[0].start < was[0].end:
                now = [now[0]._replace(id=was[0].id)]
            elif was and now:
                now = []
            now = [each._replace(is_new=not each.id) for each in now]
            word = rng.choice(["accept", "accept", "reject"])
            before += was
            after += now if word == "accept" else was
            if was != now:
                decision = {"sentence": number, "start": at, "end": at + size, "decision": word}
                for key, listed in ("was", was), ("entities", now):
                    decision[key] = [dict(zip(Entity._fields[:3], e, strict=False)) for e in listed]
                decisions.append(decision)
        old.append(Line([*words, "."], [*gaps, ""], before))
        new.append(Line([*words, "."], [*gaps, ""], after))
    sentences = [Sentence(tuple(line.words)) for line in old]
    where = sentence_places([Document(tuple(sentences))])
    for each in decisions:
        number = each["sentence"]
        each |= {"fingerprint": fingerprint(sentences[number]), "place": where[number]}
    rng.shuffle(decisions)
    return old, new, {"format": "nermend decisions", "version": 1, "decisions": decisions}


def rows(template, *, head="", before="", scheme="BBII"):
    def written(lines):
        return head + "".join(
            before.format(number=number)
            + "".join(
                template.format(n=n + 1, word=word, tag=tag, inner=inner, both=both, number=number)
                for n, word in enumerate(line.words)
                for tag, inner in [(line.tags(scheme)[n], line.tags(scheme, inner=True)[n])]
                for both in [tag if inner == "O" else f"{tag}|{inner}"]
            )
            + "\n" * ("{number}" not in template)
            for number, line in enumerate(lines, start=1)
        )

    return written


def records(record, *, whole=False, **style):
    def written(lines):
        made = list(map(record, lines))
        if whole:
            return json.dumps(made, **style)
        return "".join(json.dumps(each, **style) + "\n" for each in made)

    return written


def spans(item, key="entities", **style):
    """Beside the gold there is a prediction, which must stay as it is."""

    def record(line):
        other = [{"start": 0, "end": 2, "label": "PER", "score": 0.5}]
        return {"text": line.text, key: [item(*e[:4]) for e in line.marks()], "predictions": other}

    return records(record, **style)


def table(cells, **style):
    def written(lines):
        writer = csv.writer(text := io.StringIO(), lineterminator="\n", **style)
        made = [{"id": "007", **cells(line), "note": '=a "b"'} for line in lines]
        writer.writerows([made[0], *(each.values() for each in made)])
        return text.getvalue()

    return written


def plain(a, b, label, _):
    return {"start": a, "end": b, "label": label}


def prodigy(line):
    starts = [
        a for a, *_ in Line(*line[:2], [Entity(n, n + 1, "", 0) for n in every(line)]).marks()
    ]
    tokens = [
        {"text": word, "start": starts[n], "end": starts[n] + len(word), "id": n}
        for n, word in enumerate(line.words)
    ]
    found = [
        plain(a, b, label, "") | {"token_start": e.start, "token_end": e.end - 1}
        for a, b, label, _, e in line.marks()
    ]
    return {"text": line.text, "_input_hash": line.entities[0].id, "tokens": tokens, "spans": found}


def every(line):
    return range(len(line.words))


def studio(line):
    result = [
        {
            "id": f"{label}-{a}-{b}" if each.is_new else f"r{each.id}",
            **{"from_name": "ner", "to_name": "text", "type": "labels"},
            "value": {"start": a, "end": b, "text": quote, "labels": [label]},
        }
        for a, b, label, quote, each in line.marks()
    ]
    return {"data": {"text": line.text}, "annotations": [{"lead_time": 1.5, "result": result}]}


def spert(line):
    """A relation names its entities by their places in the list."""
    found = [{"type": e.label, "start": e.start, "end": e.end} for e in line.entities]
    last = len(line.words)
    found.append({"type": "MISC", "start": last - 1, "end": last})
    relations = [{"type": "in", "head": 0, "tail": len(found) - 1}]
    return {"tokens": line.words, "entities": found, "relations": relations}


def cluener(line):
    types = {}
    for a, b, label, quote, _ in line.marks():
        types.setdefault(label, {}).setdefault(quote, []).append([a, b - 1])
    return {"text": line.text, "label": types}


def all_marks(lines):
    starts = accumulate((len(line.text) + 1 for line in lines), initial=0)
    return [mark for line, base in zip(lines, starts, strict=False) for mark in line.marks(base)]


def brat(lines):
    marks = all_marks(lines)
    kept = [f"T{e.id}\t{t} {a} {b}\t{q}\n" for a, b, t, q, e in marks if not e.is_new]
    added = enumerate((mark for mark in marks if mark[4].is_new), start=1000)
    links = (
        "T999\tLeave 0 2\tAb\nE1\tLeave:T999\nR1\tIn Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes T1\tok\n"
    )
    new = "".join(f"T{n}\t{t} {a} {b}\t{q}\n" for n, (a, b, t, q, _) in added)
    return {".ann": "".join(kept) + links + new, ".txt": "".join(f"{e.text}\n" for e in lines)}


def apf(lines):
    def entity(number, a, b, label, quote, each):
        place = f'<charseq START="{a + 2}" END="{b + 1}">{quote}</charseq>'
        whole = f'<charseq START="2" END="{len(text)}">{text[:-1]}</charseq>'
        kind, extent = ("Underspecified", place) if each.is_new else ("Group", whole)
        return (
            f'<entity ID="E{number}" TYPE="{label}" SUBTYPE="{kind}" CLASS="SPC">\n'
            f'  <entity_mention ID="E{number}-1" TYPE="NAM">\n'
            f"    <extent>{extent}</extent>\n    <head>{place}</head>\n"
            "  </entity_mention>\n</entity>\n"
        )

    marks, text = all_marks(lines), "".join(f"{line.text}\n" for line in lines)
    body = [entity(n, *mark) for n, mark in enumerate((m for m in marks if m[4].is_new), start=1)]
    body += (entity(f"x{mark[4].id}", *mark) for mark in marks if not mark[4].is_new)
    xml = f'<source_file>\n<document DOCID="d">\n{"".join(body)}</document>\n</source_file>\n'
    return {".apf.xml": xml, ".sgm": f"<DOC>\n<TEXT>\n{text}</TEXT>\n</DOC>\n"}


def sgml(opening, closing):
    def marked(line):
        text = line.text
        for a, b, label, quote, _ in reversed(list(line.marks())):
            text = f"{text[:a]}{opening.format(label)}{quote}{closing}{text[b:]}"
        return f"<p>\n{text}\n"

    return lambda lines: f"<DOC>\n<TEXT>\n{''.join(map(marked, lines))}</TEXT>\n</DOC>\n"


def peoples_daily(lines):
    """It has no MISC."""
    text = ""
    for line in lines:
        items = [f"{word}/n" for word in line.words]
        for start, end, label, *_ in line.entities[1:]:
            part = {"PER": "nr", "LOC": "ns", "ORG": "nt"}[label]
            if end - start == 1 and label != "PER":
                items[start] = f"{line.words[start]}/{part}"
            else:
                items[start] = f"[{items[start]}"
                items[end - 1] += f"]{'/' * (start == 1)}{part}"
        text += "19980101-01-001-001/m  " + "  ".join(items) + "\n"
    return text


def converted(ending, **options):
    def written(lines):
        Path("from.conll").write_text(rows("{word} {tag}\n")(lines), "utf-8")
        convert("from.conll", f"to{ending}", **options)
        return Path(f"to{ending}").read_bytes()

    return written


class Kind(NamedTuple):
    ending: str
    write: object
    is_nested: bool = False
    reading: dict = {}  # noqa: RUF012


LABELS = ["O", *(f"{prefix}-{label}" for label in (*TYPES, "MISC") for prefix in "BI")]
CONLLU = "{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\tname={tag}|SpaceAfter=No\n"
KINDS = {
    "columns": Kind(".conll", rows("{word} NN  {tag} \n", head="-DOCSTART- -X- O\n\n")),
    "columns iob1": Kind(".txt", rows("{word} {tag}\n", scheme="IIII")),
    "columns bioes": Kind(".bioes", rows("{word}\t{tag}\n", scheme="SBIE")),
    "columns bilou": Kind(
        ".conll", rows("{word} {tag} O\n", scheme="UBIL"), False, {"tag_column": 2}
    ),
    "columns bmes": Kind(".bmes", rows("{word} {tag}\n", scheme="SBME")),
    "columns stacked": Kind(".conll", rows("{word} {both}\n"), True),
    "tsv inner first": Kind(".tsv", rows("{word}\t{inner}\t{tag}\n"), True, {"tag_column": "3,2"}),
    "tsv nested": Kind(".tsv", rows("{n}\t{word}\t{tag}\t{inner}\n"), True, {"tag_column": "3,4"}),
    "csv": Kind(".csv", rows('{number};"{word}";"{tag}";O\n', head="sentence;word;gold;pred\n")),
    "conllu": Kind(".conllu", rows(CONLLU, before="# sent_id = {number}\n")),
    "table": Kind(
        ".csv",
        table(
            lambda line: {
                "text": line.text,
                "entities": json.dumps([plain(*e[:4]) for e in line.marks()], separators=",:"),
            },
            quoting=csv.QUOTE_ALL,
        ),
        True,
    ),
    "table of tuples": Kind(
        ".tsv",
        table(lambda x: {"text": x.text, "entities": [e[:3] for e in x.marks()]}, delimiter="\t"),
    ),
    "table of lists": Kind(".csv", table(lambda x: {"tokens": x.words, "ner_tags": x.tags()})),
    "table of arrays": Kind(
        ".csv", table(lambda x: {"tokens": x.words, "ner_tags": str(x.tags()).replace(",", "")})
    ),
    "json": Kind(".json", spans(plain, whole=True, indent=2), True),
    "json tags": Kind(".jsonl", records(lambda x: {"tokens": x.words, "ner_tags": x.tags()})),
    "hf-dataset": Kind(
        ".jsonl",
        records(lambda x: {"tokens": x.words, "ner_tags": list(map(LABELS.index, x.tags()))}),
        reading={"labels": LABELS},
    ),
    "hf-dataset columns": Kind(
        ".jsonl",
        records(
            lambda x: {
                "text": x.text,
                "spans": {k: [e[n] for e in x.marks()] for n, k in enumerate(Entity._fields[:3])},
            }
        ),
    ),
    "hf-pipeline": Kind(
        ".jsonl",
        spans(lambda a, b, t, q: {"entity_group": t, "word": q, "start": a, "end": b}),
    ),
    "prodigy": Kind(".jsonl", records(prodigy, separators=",:", ensure_ascii=False), True),
    "prodigy repeats": Kind(".jsonl", lambda lines: records(prodigy)([*lines, *lines[:3]])),
    "doccano": Kind(".jsonl", spans(lambda *e: e[:3], "label", ensure_ascii=False), True),
    "spacy-json": Kind(".jsonl", spans(plain, "ents")),
    "label-studio": Kind(".json", records(studio, whole=True, indent="\t"), True),
    "json spert": Kind(".json", records(spert, whole=True)),
    "json gliner": Kind(
        ".json",
        records(
            lambda x: {
                "tokenized_text": x.words,
                "ner": [[e.start, e.end - 1, e.label] for e in x.entities],
            },
            whole=True,
        ),
    ),
    "json cmeee": Kind(
        ".json",
        spans(
            lambda a, b, t, q: {"start_idx": a, "end_idx": b - 1, "type": t, "entity": q},
            whole=True,
            indent=1,
            ensure_ascii=False,
        ),
        True,
    ),
    "json pos": Kind(".jsonl", spans(lambda a, b, t, q: {"name": q, "type": t, "pos": [a, b]})),
    "json bigbio": Kind(
        ".jsonl", spans(lambda a, b, t, q: {"type": t, "text": [q], "offsets": [[a, b]]})
    ),
    "json cluener": Kind(".jsonl", records(cluener)),
    "nbest": Kind(".jsonl", converted(".jsonl")),
    "docbin": Kind(".spacy", converted(".spacy")),
    "brat": Kind(".ann", brat, True),
    "apf": Kind(".apf.xml", apf, True),
    "muc": Kind(".sgm", sgml('<ENAMEX TYPE="{}">', "</ENAMEX>")),
    "ieer": Kind(".sgm", sgml('<b_enamex type="{}">', "<e_enamex>")),
    "peoples-daily": Kind(".txt", peoples_daily),
}


def files(kind, lines, stem, seed):
    """By turns plain, as Windows saves them, and gzipped."""
    made = kind.write(lines)
    if isinstance(made, bytes):
        return {Path(stem + kind.ending): made}
    made = made if isinstance(made, dict) else {kind.ending: made}
    if seed % 3 == 1:
        made[kind.ending] = "\ufeff" + made[kind.ending].replace("\n", "\r\n")
    zipped = ".gz" * (seed % 3 == 2 and len(made) == 1)
    return {Path(stem + ending + zipped): text.encode() for ending, text in made.items()}


def contents(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def comparable(name, data):
    """Where a format has several spellings for the same entities."""
    if name == "docbin":
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab

        docs = DocBin().from_bytes(data).get_docs(Vocab())
        return [(doc.to_json(), doc.user_data) for doc in docs]
    if name == "peoples-daily":  # a word inside brackets keeps the part of speech that it had
        return re.sub(rb"\[.*?\]", lambda group: re.sub(rb"/n[rst]", b"/n", group[0]), data)
    if name == "json cluener":
        pairs = re.findall(rb"\[\d+, \d+\]", data)
        lines = (json.loads(line)["label"] for line in data.decode("utf-8-sig").splitlines())
        return sorted(pairs), [
            sorted((t, q, sorted(at)) for t in line for q, at in line[t].items()) for line in lines
        ]
    return data


@pytest.mark.parametrize("name", KINDS)
def test_only_the_accepted_labels_change(name, tmp_path, monkeypatch):
    kind = KINDS[name]
    if name == "docbin":
        pytest.importorskip("spacy")
    for seed in range(6):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        old, new, decisions = review(Random(f"{name} {seed}"), kind.is_nested)
        Path("d.json").write_text(json.dumps(decisions))
        parts = {"/a": slice(3), "/b/c": slice(3, None)} if seed == 3 else {"": slice(None)}
        if name == "prodigy repeats":
            parts = {"": slice(None)}
        given, wanted = {}, {}
        for stem, part in parts.items():
            given |= files(kind, old[part], f"gold{stem}", seed)
            wanted |= files(kind, new[part], f"out{stem}", seed)
        for path, data in given.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        gold, out = ("gold", "out") if len(parts) > 1 else (next(iter(given)), next(iter(wanted)))
        correct(gold, "d.json", out, **kind.reading)
        written = {p: contents(p) for p in Path().rglob("*") if p.is_file() and str(p)[:3] == "out"}
        assert written.keys() == wanted.keys()
        for path, data in wanted.items():
            assert comparable(name, written[path]) == comparable(name, data), seed


def test_every_editor_is_tried():
    """Tags alone, and Label Studio's predictions, are never a gold."""
    editors = {entry.name for entry in ENTRIES if entry.format.edit}
    assert editors - {name.split()[0] for name in KINDS} == {
        "tag-lines",
        "label-studio-predictions",
    }
