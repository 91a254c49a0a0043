"""ACE's APF of 2004 and 2005: an XML file beside its SGML source."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from nermend.core import InputError
from nermend.core.annotations import Annotated, Form
from nermend.core.errors import located, quoted
from nermend.formats.annotations.counting import unescaped
from nermend.formats.annotations.drafts import Draft, Mark, Omission, form_named
from nermend.formats.annotations.offsets import on_text
from nermend.formats.files import BOM

_LINE = " line"
"""Holds an element's line among its attributes, whose own names have no spaces."""
_MEND = "Mend the file to follow the APF DTD"
_MENTIONS = {"entity": "entity_mention", "value": "value_mention", "timex2": "timex2_mention"}
_RELATION_ARGUMENTS = {"relation_mention_argument", "rel_mention_arg"}
_EVENT_ARGUMENTS = {"event_mention_argument", "event_mention_participant"}


def read_apf(path: Path, xml: str, source: str, omissions: list[Omission]) -> Annotated:
    return on_text(apf_draft(path, xml, omissions), source, is_sgml=True)


def apf_draft(path: Path, xml: str, omissions: list[Omission]) -> Draft:
    draft = Draft(path, omissions=omissions)
    with located(path):
        root = _parse(xml)
        if root.tag != "source_file" or root.find("document") is None:
            cause = "this is not APF: it has no source_file element with a document in it"
            raise InputError(cause, "Give an ACE .apf.xml file", line=_line(root))
        for item in root.iterfind("document/*"):
            if item.tag in _MENTIONS:
                _add_mentions(draft, item)
            elif item.tag == "relation":
                _add_relations(draft, item)
            elif item.tag == "event":
                _add_events(draft, item)
            else:
                omissions.append(Omission(f"APF has no {item.tag} element", path, _line(item)))
    return draft


def _parse(xml: str) -> Element:
    """expat opens no DTD unless it is given a handler that does."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    body = xml.removeprefix(BOM).lstrip()
    skipped = xml.count("\n", 0, len(xml) - len(body))

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, {**attributes, _LINE: str(parser.CurrentLineNumber + skipped)})

    def refuse(name: str, *_: object) -> None:
        cause = f"the file has its own XML entity, {quoted(name)}, and those are not expanded"
        raise InputError(cause, "Write out its text", line=parser.CurrentLineNumber + skipped)

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        cause = f"the file is not well-formed XML ({expat.ErrorString(error.code)})"
        raise InputError(cause, "Mend it, or copy it again", line=error.lineno + skipped) from error
    return builder.close()


def _add_mentions(draft: Draft, item: Element) -> None:
    label = "TIME" if item.tag == "timex2" else _attribute(item, "TYPE")
    mentions = item.findall(_MENTIONS[item.tag])
    for mention in mentions:
        key, (start, end, quote) = _attribute(mention, "ID"), _stretch(mention, "extent")
        head, words = None, ""
        if mention.find("head") is not None:
            first, last, words = _stretch(mention, "head")
            head = first, last
        form = form_named(mention.get("TYPE", "")) if item.tag == "entity" else Form.UNKNOWN
        draft.add(key, Mark(start, end, label, form, head, _line(mention), quote, words))
    if item.tag == "entity":
        draft.chains.append(([_attribute(mention, "ID") for mention in mentions], _line(item)))


def _add_relations(draft: Draft, item: Element) -> None:
    for mention in [*item.findall("relation_mention"), *item.findall("relation_mentions/*")]:
        arguments = sorted(
            (place, _target(child))
            for child in mention
            if child.tag in _RELATION_ARGUMENTS
            for place in [child.get("ARGNUM") or _attribute(child, "ROLE").removeprefix("Arg-")]
            if place in ("1", "2")
        )
        if [place for place, _ in arguments] != ["1", "2"]:
            cause = "this relation does not have one first and one second argument"
            raise InputError(cause, _MEND, line=_line(mention))
        draft.relations.append((_type(item), arguments[0][1], arguments[1][1], _line(mention)))


def _add_events(draft: Draft, item: Element) -> None:
    for mention in item.iterfind("event_mention"):
        start, end, quote = _stretch(mention, "anchor")
        draft.add(mention, Mark(start, end, line=_line(mention), quote=quote, is_trigger=True))
        arguments = [
            (_attribute(child, "ROLE"), _target(child))
            for child in mention
            if child.tag in _EVENT_ARGUMENTS
        ]
        draft.events.append((_type(item), mention, arguments, _line(mention)))


def _stretch(parent: Element, name: str) -> tuple[int, int, str]:
    """The start, the exclusive end and the quoted text."""
    found = [each for each in parent.iterfind(f"{name}/*") if each.tag in ("charseq", "charspan")]
    if len(found) != 1:
        cause = f"this {parent.tag} does not have one {name} with a charseq in it"
        raise InputError(cause, f"{_MEND}; only annotation of text is read", line=_line(parent))
    start, end = (_attribute(found[0], edge) for edge in ("START", "END"))
    if not re.fullmatch("[0-9]{1,12} [0-9]{1,12}", f"{start} {end}") or int(start) > int(end):
        cause = f"START {quoted(start)} and END {quoted(end)} are not a stretch of text"
        raise InputError(cause, "Give the offsets of its two ends", line=_line(found[0]))
    quote = unescaped(found[0].text or "").strip()
    return int(start), int(end) + (found[0].tag == "charseq"), quote


def _type(item: Element) -> str:
    return ".".join(filter(None, [_attribute(item, "TYPE"), item.get("SUBTYPE")]))


def _target(argument: Element) -> str:
    return argument.get("ENTITYMENTIONID") or _attribute(argument, "REFID")


def _attribute(element: Element, name: str) -> str:
    if not (value := element.get(name, "").strip()):
        raise InputError(f"this {element.tag} has no {name}", _MEND, line=_line(element))
    return value


def _line(element: Element) -> int:
    return int(element.attrib[_LINE])
