"""Where event patterns come from: seeds, name-labelled text and annotation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from operator import add
from typing import NamedTuple

from nermend.core import Sentence
from nermend.core.annotations import Annotated
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.event_annotation import Expects, annotated_frames, usual_roles
from nermend.extraction.event_frames import Frame, GapReader, Pattern, Source
from nermend.extraction.events import EventPatterns
from nermend.extraction.phrases import SEED_ROLES, entries, seed_classes
from nermend.languages import HAN, Language, read_table, word_classes
from nermend.languages.roles import role_of

LEARNT = "other."
"""How the type of an event starts if its trigger is known only as a word that recurs by names."""

_LEAST_USES, _LEAST_PURITY, _LEAST_PULL = 6, 0.85, 0.15
_DEFINITE_USES, _DEFINITE_PULL = 15, 0.4
_LEAST_NAMES, _FRAGMENT_SHARE = 3, 0.5


class _Use(NamedTuple):
    label: str
    name: Tokens
    beyond: str
    """In text that is cut into characters, the one on the word's far side."""


def train_events(
    sentences: Sequence[Sentence], language: Language, annotated: Sequence[Annotated] = ()
) -> EventPatterns:
    seeds = read_table(language, "events")
    classes, asides = seed_classes(seeds, language), seeds.get("asides", {})
    reader = GapReader(classes, asides)
    expects: Expects = defaultdict(dict)
    frames = [Frame("", Source.SEED, tuple(entries(seeds.get("not_triggers", ""))))]
    for key, table in seeds.get("events", {}).items():
        frame = _seed_frame(key.split()[0], table, seeds["common"], reader, expects)
        frames += _split_by_voice(frame, seeds.get("active_ending"))
    marked = annotated_frames(annotated, frames, reader, expects)
    learnt = _learnt_frames(sentences, language, frames, reader, expects)
    return EventPatterns(classes, asides, (*marked, *frames, *learnt), dict(expects))


def _seed_frame(
    name: str,
    table: Mapping[str, str],
    common: Mapping[str, str],
    reader: GapReader,
    expects: Expects,
) -> Frame:
    """The seed files explain the notation. A frame's own patterns come first, and so prevail."""
    patterns = []
    for slots in (table, common):
        for role, text in slots.items():
            if role == "triggers":
                continue
            kinds, _, templates = text.rpartition(":")
            if kinds:
                known = (*expects[name].get(role, ()), *map(SEED_ROLES.__getitem__, kinds.split()))
                expects[name][role] = tuple(sorted(set(known)))
            for template in templates.split(";"):
                for words in product(*(part.split("|") for part in template.split())):
                    place = _place(words, reader)
                    patterns.append(Pattern(*place, role if kinds else "", slots is table))
    filled = {p[:2] for p in patterns if p.role and not p.outer}
    needed = tuple(p for p in patterns if p.role or p[:2] in filled)
    return Frame(name, Source.SEED, tuple(entries(table["triggers"])), needed)


def _place(words: Tokens, reader: GapReader) -> tuple[bool, Tokens, str]:
    name, trigger = words.index("_"), words.index("*")
    before = name < trigger
    between = words[name + 1 : trigger] if before else words[trigger + 1 : name]
    outer = reader.before(words, name) if before else reader.after(words, name + 1)
    return before, reader.gap[tuple(filter(None, between))][0], outer


def _split_by_voice(frame: Frame, ending: str | None) -> Iterator[Frame]:
    """In "was attacking", unlike "was attacked", the subject is the one who acts."""
    active = tuple(word for word in frame.words if ending and word.endswith(ending))
    yield replace(frame, words=tuple(word for word in frame.words if word not in active))
    if active:
        kept = [p for p in frame.patterns if p.gap != ("$be",)]
        subjects = [p._replace(gap=("$be",)) for p in kept if p.before and not p.gap]
        yield replace(frame, words=active, patterns=(*kept, *subjects))


def _learnt_frames(
    sentences: Sequence[Sentence],
    language: Language,
    seeds: Sequence[Frame],
    reader: GapReader,
    expects: Expects,
) -> Iterator[Frame]:
    """Words that often stand by a name, nearly always of one type, as triggers or as new slots of
    the seeds. Titles, places and other listed words are not events, and are left out."""
    listed = word_classes(language)
    small = {word for word, names in listed.items() if "function_word" in names}
    seeded: dict[str, list[Frame]] = defaultdict(list)
    for frame in seeds:
        for word in frame.words:
            seeded[word].append(frame)
    uses, totals = _words_by_names(sentences, small)
    for (word, before, between), found in uses.items():
        if len(found) < _LEAST_USES or _is_fragment(found):
            continue
        labels = Counter(use.label for use in found)
        count, frames = labels.total(), seeded.get(word, [])
        if count < _LEAST_PULL * totals[word] or not word.isalpha():
            continue
        is_ordinary = word not in listed and small.isdisjoint(HAN.findall(word))
        hides_seed = any(character in seeded for character in HAN.findall(word))
        gap = reader.gap[between][0]
        if (
            max(labels.values()) < _LEAST_PURITY * count
            or not (frames or (is_ordinary and not hides_seed))
            or any(not f.name or any(p[:2] == (before, gap) for p in f.patterns) for f in frames)
        ):
            continue
        name = frames[0].name if frames else LEARNT + word
        role = " ".join(("_", *gap, word) if before else (word, *gap, "_"))
        if role not in expects[name]:
            expects[name][role] = usual_roles(Counter(map(role_of, labels.elements())))
            definite = count >= max(_DEFINITE_USES, _DEFINITE_PULL * totals[word])
            yield Frame(name, Source.TEXT, (word,), (Pattern(before, gap, "", role, definite),))


def _is_fragment(uses: Sequence[_Use]) -> bool:
    """Whether it is only part of a longer word, or of a set phrase with one or two names."""
    beyond = Counter(use.beyond for use in uses if use.beyond.isalpha())
    is_cut_short = max(beyond.values(), default=0) >= _FRAGMENT_SHARE * len(uses)
    return is_cut_short or len({use.name for use in uses}) < _LEAST_NAMES


def _words_by_names(
    sentences: Sequence[Sentence], small: set[str]
) -> tuple[dict[tuple[str, bool, Tokens], list[_Use]], Counter[str]]:
    """The names beside each word, or one small word away, and each word's count.
    In text that is cut into characters, any two stand for a word."""
    uses: dict[tuple[str, bool, Tokens], list[_Use]] = defaultdict(list)
    totals = Counter[str]()
    for sentence in sentences:
        tokens = sentence.tokens
        text = "".join(tokens)
        width = 2 if len(text) < 1.2 * len(tokens) and HAN.search(text) else 1
        totals.update(map(add, tokens, tokens[1:]) if width == 2 else tokens)
        edges = [0, *(at for span in sentence.spans for at in (span.start, span.end)), len(tokens)]
        for number, span in enumerate(sentence.spans):
            left = folded(tokens[max(edges[2 * number], span.start - width - 2) : span.start])
            right = folded(tokens[span.end : min(edges[2 * number + 3], span.end + width + 2)])
            for before, side in (True, right), (False, left[::-1]):
                skipped = int(bool(side) and side[0] in small)
                if len(word := side[skipped : skipped + width]) == width:
                    key = "".join(word if before else word[::-1]), before, side[:skipped]
                    beyond = "".join(side[skipped + width :][:1]) if width == 2 else ""
                    uses[key].append(_Use(span.label, sentence.words(span), beyond))
    caseless = Counter[str]()
    for form, count in totals.items():
        caseless[form.casefold()] += count
    return uses, caseless
