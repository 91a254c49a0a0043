"""Every format, and the choice of one for a file."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.files import format_of, require_supported
from nermend.formats.source import FileRole, Format, Source


class Registration(NamedTuple):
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
        found: Format = import_home(self.home)
        return found


def import_home(home: str) -> Any:
    module, _, name = home.partition(":")
    return getattr(import_module(f"nermend.formats.{module}"), name)


_COLUMN_ENDINGS = (".conll", ".bio", ".iob", ".iob2", ".bioes", ".bmes", ".tsv")
COLUMNS = Registration("columns", "columns:COLUMNS", _COLUMN_ENDINGS)
TABLE = Registration("table", "text_tables:TABLE", (".csv", ".tsv"))
TEXT = Registration("text", "plain_text:TEXT")
TAG_LINES = Registration("tag-lines", "tag_lines:TAG_LINES")
NBEST = Registration("nbest", "nbest:NBEST", (".jsonl",), r'\A\s*+\{[^\r\n]*"format_version"\s*+:')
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
    Registration("webanno", "webanno:WEBANNO", (".tsv",), r"\A\s*+#FORMAT=WebAnno TSV 3"),
    Registration("bioc", "bioc_pubtator:BIOC", (".xml", ".json", ".bioc"), _BIOC_SIGN),
    Registration("pubtator", "bioc_pubtator:PUBTATOR", (".pubtator",), _PUBTATOR_SIGN),
    Registration("parquet", "parquet:PARQUET", (".parquet",), r"\APAR1[\x00-\x1f]"),
    COLUMNS,
    Registration("csv", "columns:CSV", (".csv",)),
    Registration("tsv", "columns:TSV", (".tsv",)),
    Registration("conllu", "columns:CONLLU", (".conllu", ".conllup")),
    TABLE,
    TEXT,
    TAG_LINES,
    NBEST,
    Registration("baleen", "baleen:BALEEN", (".json",), _BALEEN_SIGN),
    Registration(
        "json", "json.writing:TAGS", (".json", ".jsonl", ".ndjson", ".jsonlines"), _JSON_SIGN
    ),
    Registration("hf-dataset", "json.writing:TAGS", (".jsonl",)),
    Registration("hf-pipeline", "json.writing:PIPELINE", (".jsonl",)),
    Registration("prodigy", "json.writing:PRODIGY", (".jsonl",)),
    Registration("doccano", "json.writing:DOCCANO", (".jsonl",)),
    Registration("spacy-json", "json.writing:SPACY", (".jsonl",)),
    Registration("label-studio", "json.writing:LABEL_STUDIO", (".json",)),
    Registration("label-studio-predictions", "json.writing:LABEL_STUDIO_PREDICTIONS", (".json",)),
    Registration("docbin", "docbin:DOCBIN", (".spacy",)),
    Registration("brat", "brat:BRAT", (".ann",), companions=(".txt",)),
    Registration("apf", "apf:APF", (".apf.xml", ".xml"), companions=(".sgm", ".ag.xml", ".tab")),
    Registration(
        "muc", "sgml:MUC", (".sgm", ".sgml"), rf"(?is)\A(?!.*{_IEER_SIGN})(?:{_MUC_SIGN})"
    ),
    Registration("ieer", "sgml:IEER", (".sgm", ".sgml"), f"(?i){_IEER_SIGN}"),
    Registration("peoples-daily", "peoples_daily:PEOPLES_DAILY", (), _PEOPLES_DAILY_SIGN),
)


def find_format(name: str) -> Registration:
    for entry in ENTRIES:
        if entry.name == name.lower():
            return entry
    choices = ", ".join(entry.name for entry in ENTRIES)
    raise InputError(f"there is no format {quoted(name)}", f"Choose from {choices}")


def with_ending(path: Path) -> list[Registration]:
    """The formats that a file's name could mean."""
    if not (entries := [entry for entry in ENTRIES if format_of(path) in entry.endings]):
        require_supported(path)
    return entries


def reader_of(source: Source) -> Registration:
    """Only its rows tell whether a table has one for each token or for each text."""
    layout = source.reading.get("layout")
    entry = find_format(layout) if layout else _by_name_and_sign(source)
    if entry.name in ("csv", "tsv") or (entry is COLUMNS and not layout):
        from nermend.formats.columns.detection import holds_texts

        if holds_texts(source):
            return TABLE
        if source.role is FileRole.PREDICTION and not layout:
            from nermend.formats.tag_lines import holds_tag_lines

            return TAG_LINES if holds_tag_lines(source) else entry
    return entry


def _by_name_and_sign(source: Source) -> Registration:
    possible = with_ending(source.path)
    for entry in possible or (entry for entry in ENTRIES if entry.sign):
        head = source.file.head("utf-8-sig") if entry is NBEST else source.head
        if entry.sign is None or re.search(entry.sign, head):
            return entry
    if possible:
        return possible[-1]  # its reader says what is wrong
    if source.role is FileRole.TEXT:
        from nermend.formats.columns.detection import is_columns

        return COLUMNS if source.reading.get("token_column") or is_columns(source) else TEXT
    return COLUMNS
