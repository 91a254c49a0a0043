"""The corpora with relations, events or coreference, as training, development and test documents.

| Corpus | Splits |
|---|---|
| conll04 | its own; each sentence is a document |
| wikievents, zh_literature | its own test; the first 3/4 of its dev documents train, the rest dev |
| re3d, litbank, cec | of every ten documents in order of path: five train, one dev and four test |
"""

import json
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from nermend.core.annotations import AnnotatedDocument
from nermend.formats.annotations import read_annotations
from nermend.formats.offsets import Mark
from nermend.formats.standoff import RawAnnotation, place_annotation
from nermend.languages.tokeniser import TOKEN

CORPORA = ("conll04", "re3d", "wikievents", "litbank", "cec", "zh_literature")

Splits = tuple[list[AnnotatedDocument], list[AnnotatedDocument], list[AnnotatedDocument]]


def load(data: Path, corpus: str) -> Splits:
    """Only zh_literature gives the forms of mentions."""
    folder = data / corpus
    match corpus:
        case "conll04":
            files = (folder / f"conll04_{split}.json" for split in ("train", "dev", "test"))
            train, dev, test = (list(read_annotations(file)) for file in files)
            return train, dev, test
        case "wikievents":
            return _with_train(folder / "dev.jsonl", folder / "test.jsonl")
        case "zh_literature":
            with _unpacked(folder / "dev_test.tar.gz") as top:
                top /= "relation_extraction"
                return _with_train(top / "Validation", top / "Testing")
        case "re3d":
            sources = sorted(folder.glob("*/documents.json"))
            return _dealt([each for source in sources for each in _re3d(source.parent)])
        case "litbank":
            return _dealt([_litbank(path) for path in sorted(folder.glob("*.conll"))])
        case "cec":
            with _unpacked(folder / "CEC.tar.gz") as top:
                return _dealt([_cec(path) for path in sorted(top.rglob("*.xml"))])
    raise ValueError(f"{corpus!r} is not one of {', '.join(CORPORA)}")


def _with_train(dev: Path, test: Path) -> Splits:
    documents = list(read_annotations(dev))
    cut = len(documents) * 3 // 4
    return documents[:cut], documents[cut:], list(read_annotations(test))


def _dealt(documents: list[AnnotatedDocument]) -> Splits:
    """In turn, since the order of paths follows source and topic."""
    splits: Splits = [], [], []
    for at, document in enumerate(documents):
        splits[(0, 2, 0, 1, 2, 0, 2, 0, 2, 0)[at % 10]].append(document)
    return splits


@contextmanager
def _unpacked(archive: Path) -> Iterator[Path]:
    with TemporaryDirectory() as folder, tarfile.open(archive) as tar:
        for member in tar:
            if (stream := tar.extractfile(member)) and member.isfile():
                path = Path(folder, *(p for p in member.name.split("/") if p != ".."))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(stream.read())
        yield Path(folder)


def _re3d(folder: Path) -> Iterator[AnnotatedDocument]:
    """Every entity and relation is kept, whatever its confidence."""

    def rows(name: str) -> list[dict]:
        lines = (folder / f"{name}.json").read_bytes().splitlines()
        return [json.loads(line) for line in lines if line.strip()]

    drafts: dict[str, RawAnnotation] = defaultdict(lambda: RawAnnotation(folder))
    at_offsets = {}
    for key, row in enumerate(sorted(rows("entities"), key=lambda row: row["confidence"])):
        mark = Mark(row["begin"], row["end"], row["type"], quote=row["value"])
        drafts[row["documentId"]].add(key, mark)
        at_offsets[row["documentId"], *mark[:2]] = key  # the surest of its types stays
    for row in rows("relations"):
        first, second = (
            at_offsets[row["documentId"], row[f"{side}Begin"], row[f"{side}End"]]
            for side in ("source", "target")
        )
        drafts[row["documentId"]].relations.append((row["type"], first, second, None))
    return (place_annotation(drafts[row["_id"]], row["text"]) for row in rows("documents"))


def _litbank(path: Path) -> AnnotatedDocument:
    """Its mentions have no types."""
    draft, sentences, at = RawAnnotation(path), [[]], 0
    opened, chains = defaultdict(list), defaultdict(list)
    for line in path.read_text("utf-8").split("\n"):
        if not line or line.startswith("#"):
            sentences.append([])
            continue
        columns = line.split("\t")
        sentences[-1].append(columns[3])
        for opens, entity, closes in re.findall(r"(\(?)(\d+)(\)?)", columns[-1]):
            if opens:
                opened[entity].append(at)
            if closes:
                chains[entity].append(key := len(draft.marks))
                draft.add(key, Mark(opened[entity].pop(), at + 1))
        at += 1
    draft.chains += [(keys, None) for keys in chains.values()]
    return draft.finish(sentences)


def _cec(path: Path) -> AnnotatedDocument:
    """An argument's element, such as Participant or Location, is both its type and its role."""
    draft, tokens, sentences = RawAnnotation(path), [], []

    def visit(element: ElementTree.Element) -> list[ElementTree.Element]:
        """The parts in it that no event has claimed: events nest."""
        start, parts = len(tokens), []
        tokens.extend(TOKEN.findall(element.text or ""))
        for child in element:
            parts += visit(child)
            tokens.extend(TOKEN.findall(child.tail or ""))
        if element.tag == "Event":
            arguments = [(part.tag.title(), part) for part in parts if part.tag != "Denoter"]
            triggers = [part for part in parts if part.tag == "Denoter"]
            draft.events += [(part.attrib["type"], part, arguments, None) for part in triggers]
            return []
        if element.tag != "Sentence" and len(tokens) > start:
            is_trigger = element.tag == "Denoter"
            draft.add(element, Mark(start, len(tokens), element.tag.title(), is_trigger=is_trigger))
            parts.append(element)
        return parts

    for sentence in ElementTree.parse(path).iter("Sentence"):
        start = len(tokens)
        visit(sentence)
        sentences.append(tokens[start:])
    return draft.finish(sentences)
