"""Every format, and the choice of one for a file."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import format_of, require_supported
from nermend.formats.format import Format
from nermend.formats.source import Role, Source


class Entry(NamedTuple):
    name: str
    home: str
    """``module:NAME`` of its ``Format``, which is imported only when it is used."""
    endings: tuple[str, ...] = ()
    """Of those with an ending, the first that can writes it, and the first whose sign is found
    reads it."""
    sign: str | None = None
    """A pattern found in its first lines. It also tells files whose ending names no format."""
    companions: tuple[str, ...] = ()
    """The endings of files that belong to one of the same name, and are not read on their own."""

    @property
    def format(self) -> Format:
        found: Format = imported(self.home)
        return found


def imported(home: str) -> Any:
    module, _, name = home.partition(":")
    return getattr(import_module(f"nermend.formats.{module}"), name)


COLUMN_ENDINGS = (".conll", ".bio", ".iob", ".iob2", ".bioes", ".bmes", ".tsv")
COLUMNS = Entry("columns", "rows:COLUMNS", COLUMN_ENDINGS)
TABLE = Entry("table", "text_tables:TABLE", (".csv", ".tsv"))
TEXT = Entry("text", "prose:TEXT")
TAG_LINES = Entry("tag-lines", "tag_lines:TAG_LINES")
NBEST = Entry("nbest", "nbest:NBEST", (".jsonl",), r'\A\s*+\{[^\r\n]*"format_version"\s*+:')
_JSON_SIGN = r'\A[\s\[]*+(?:"(?:[^"\\\n]|\\.)*+",\s*+)?\{\s*+"[^"\n]*+"\s*+:'
_BALEEN_SIGN = r'\A\s*+\{\s*+"_id"[^\n]*"(?:documentId|sentenceCount)"\s*+:'
_MUC_SIGN = r"\s*+<DOC(?:\s[^<>]*+)?>[ \t]*+[\r\n<]|.*?<(?:ENA|TI|NU)MEX\s++\w++\s*+="
_IEER_SIGN = r"<(?:IEER_DOC|b_(?:ena|ti|nu)mex)[\s>]"
_WORD_AND_PART = r"\S+/[A-Za-z]{1,5}[0-9]?(?:\]/?[a-z]++)?\s++"
_PEOPLES_DAILY_SIGN = rf"\A\s*+(?:[0-9]{{8}}-[0-9-]{{10}}/m\s|(?:(?>{_WORD_AND_PART})){{3}})"
_BIOC_SIGN = (
    r'(?s)\A\s*+(?:(?:<[?!][^>]*+>\s*+)*+<collection[\s>]|[\[{](?=.*?"passages").*?"infons")'
)
_PUBTATOR_SIGN = r"\A\s*+[^\s|]++\|t\|[^\r\n]*+[\r\n]++[^\s|]++[|\t]"
ENTRIES = (
    Entry("webanno", "webanno:WEBANNO", (".tsv",), r"\A\s*+#FORMAT=WebAnno TSV 3"),
    Entry("bioc", "bioc:BIOC", (".xml", ".json", ".bioc"), _BIOC_SIGN),
    Entry("pubtator", "pubtator:PUBTATOR", (".pubtator",), _PUBTATOR_SIGN),
    Entry("parquet", "parquet:PARQUET", (".parquet",), r"\APAR1[\x00-\x1f]"),
    COLUMNS,
    Entry("csv", "rows:CSV", (".csv",)),
    Entry("tsv", "rows:TSV", (".tsv",)),
    Entry("conllu", "rows:CONLLU", (".conllu", ".conllup")),
    TABLE,
    TEXT,
    TAG_LINES,
    NBEST,
    Entry("baleen", "jsons.baleen:BALEEN", (".json",), _BALEEN_SIGN),
    Entry("json", "jsons.writing:TAGS", (".json", ".jsonl", ".ndjson", ".jsonlines"), _JSON_SIGN),
    Entry("hf-dataset", "jsons.writing:TAGS", (".jsonl",)),
    Entry("hf-pipeline", "jsons.writing:PIPELINE", (".jsonl",)),
    Entry("prodigy", "jsons.writing:PRODIGY", (".jsonl",)),
    Entry("doccano", "jsons.writing:DOCCANO", (".jsonl",)),
    Entry("spacy-json", "jsons.writing:SPACY", (".jsonl",)),
    Entry("label-studio", "jsons.writing:LABEL_STUDIO", (".json",)),
    Entry("label-studio-predictions", "jsons.writing:LABEL_STUDIO_PREDICTIONS", (".json",)),
    Entry("docbin", "docbin:DOCBIN", (".spacy",)),
    Entry("brat", "brat:BRAT", (".ann",), companions=(".txt",)),
    Entry("apf", "apf:APF", (".apf.xml", ".xml"), companions=(".sgm", ".ag.xml", ".tab")),
    Entry("muc", "sgml:MUC", (".sgm", ".sgml"), rf"(?is)\A(?!.*{_IEER_SIGN})(?:{_MUC_SIGN})"),
    Entry("ieer", "sgml:IEER", (".sgm", ".sgml"), f"(?i){_IEER_SIGN}"),
    Entry("peoples-daily", "peoples_daily:PEOPLES_DAILY", (), _PEOPLES_DAILY_SIGN),
)


def named(name: str) -> Entry:
    for entry in ENTRIES:
        if entry.name == name.lower():
            return entry
    choices = ", ".join(entry.name for entry in ENTRIES)
    raise InputError(f"there is no format {quoted(name)}", f"Choose from {choices}")


def with_ending(path: Path) -> list[Entry]:
    """The formats that a file's name could mean."""
    if not (entries := [entry for entry in ENTRIES if format_of(path) in entry.endings]):
        require_supported(path)
    return entries


def reader_of(source: Source) -> Entry:
    """Only its rows tell whether a table has one for each token or for each text."""
    layout = source.reading.get("layout")
    entry = named(layout) if layout else _by_name_and_sign(source)
    if entry.name in ("csv", "tsv") or (entry is COLUMNS and not layout):
        from nermend.formats.text_tables import holds_texts

        if holds_texts(source):
            return TABLE
        if source.role is Role.PREDICTION and not layout:
            from nermend.formats.tag_lines import holds_tag_lines

            return TAG_LINES if holds_tag_lines(source) else entry
    return entry


def _by_name_and_sign(source: Source) -> Entry:
    possible = with_ending(source.path)
    for entry in possible or (entry for entry in ENTRIES if entry.sign):
        head = source.file.head("utf-8-sig") if entry is NBEST else source.head
        if entry.sign is None or re.search(entry.sign, head):
            return entry
    if possible:
        return possible[-1]  # its reader says what is wrong
    if source.role is Role.TEXT:
        from nermend.formats.rows.sniffing import is_columns

        return COLUMNS if source.reading.get("token_column") or is_columns(source) else TEXT
    return COLUMNS
