"""Event patterns, each a trigger word with slots around it, and their training."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import product
from operator import add
from typing import NamedTuple, TypeVar

from nermend.core import Sentence
from nermend.core.annotations import AnnotatedDocument
from nermend.core.documents import Tokens
from nermend.core.phrases import Memo, PhraseMatcher, fold_case
from nermend.extraction.slots import (
    NUMBER,
    SEED_ROLES,
    SKIP,
    Argument,
    Slot,
    SymbolReader,
    argument_of,
    format_cue,
    parse_entries,
    seed_classes,
)
from nermend.languages import HAN, Language, read_table, word_classes
from nermend.languages.roles import Role, role_of

_STOPS = frozenset(",，。；;：:！!？?")

_REACH = 10
"""The most tokens between a trigger and a name in one of its slots."""
_LONGEST_TRIGGER = 6
_MOST_NEIGHBOURS = 4

_Expects = dict[str, dict[str, tuple[Role, ...]]]
_LEAST_SHARE, _DEFINITE_SHARE, _USUAL_SHARE = 0.3, 0.7, 0.1
_K = TypeVar("_K")

LEARNT_EVENT = "other."
"""How the type of an event starts if its trigger is known only as a word that recurs by names."""
_LEAST_USES, _LEAST_PURITY, _LEAST_PULL = 6, 0.85, 0.15
_DEFINITE_USES, _DEFINITE_PULL = 15, 0.4
_LEAST_ENTITIES, _FRAGMENT_SHARE = 3, 0.5


class FrameSource(StrEnum):
    ANNOTATION = "annotation"
    SEED = "seed"
    TEXT = "text"


class Pattern(NamedTuple):
    before: bool
    """Whether the name is before the trigger."""
    gap: Tokens
    """The symbols between the two."""
    outer: str
    """The symbol on the name's far side; empty for any."""
    role: str
    """Empty if a name in this place is no argument, whatever a looser pattern says."""
    definite: bool = True


class Fallback(NamedTuple):
    """The role of the nearest mention of some kind on one side, if no pattern matches it."""

    before: bool
    kind: Role
    role: str


@dataclass(frozen=True)
class Frame:
    """Triggers that share their patterns. Several frames may have one name."""

    name: str
    """The event's type and subtype; empty for words that only hide the triggers inside them."""
    source: FrameSource
    words: tuple[str, ...]
    patterns: tuple[Pattern, ...] = ()
    fallbacks: tuple[Fallback, ...] = ()


class _GapReader(SymbolReader):
    def __init__(self, classes: dict[str, str], asides: dict[str, str]) -> None:
        super().__init__(classes)
        self._asides = asides
        self.gap = Memo(self._gap)

    def _gap(self, between: Tokens) -> tuple[Tokens, Tokens | None]:
        """The symbols that matter, and those that follow an opening aside, if there is one."""
        gap = tuple(symbol for symbol in self.of[between] if symbol not in (SKIP, NUMBER))
        closer = self._asides.get(gap[0]) if gap else None
        if closer == "" and len(gap) > 1 and _STOPS.isdisjoint(gap):
            return gap, ()
        if closer and closer in gap[1:]:
            return gap, gap[gap.index(closer, 1) + 1 :]
        return gap, None


class Trigger(NamedTuple):
    start: int
    end: int
    frame: str
    number: int
    """The place of its frame among the model's."""


class FoundEvent(NamedTuple):
    trigger: Trigger
    arguments: tuple[tuple[str, int], ...]
    """Each role, and the position of its filler among the arguments given."""


class _TriggerFinder:
    def __init__(self, frames: Sequence[Frame], *sources: FrameSource) -> None:
        self._frames: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for number, frame in enumerate(frames):
            for word in frame.words if frame.source in sources else ():
                self._frames[word] += [(frame.name, number)] if frame.name else []
        self._phrases = PhraseMatcher(self._frames, "")

    def find(self, lower: Tokens) -> list[Trigger]:
        return [
            Trigger(start, end, name, number)
            for start, end in self._phrases.find_outermost(lower)
            if end - start <= _LONGEST_TRIGGER
            for name, number in self._frames["".join(lower[start:end])]
        ]


def _nearby_arguments(
    arguments: Sequence[Argument], start: int, end: int
) -> Iterator[tuple[int, bool]]:
    """The positions of the few sorted arguments on each side of a trigger, nearest first, and
    whether each is before it."""
    middle = bisect_left(arguments, (start,))
    for at in reversed(range(max(middle - _MOST_NEIGHBOURS, 0), middle)):
        if 0 <= start - arguments[at].end <= 2 * _REACH:
            yield at, True
    for at in range(middle, min(middle + _MOST_NEIGHBOURS, len(arguments))):
        if 0 <= arguments[at].start - end <= 2 * _REACH:
            yield at, False


@dataclass(frozen=True)
class EventPatterns:
    classes: dict[str, str]
    """The symbol of each listed phrase."""
    asides: dict[str, str]
    """What opens and closes a phrase that may part a subject from its verb; an empty closer is
    the verb itself."""
    frames: tuple[Frame, ...]
    expects: dict[str, dict[str, tuple[Role, ...]]]
    """For each type of event, what may fill each of its slots."""

    def triggers(self, lower: Tokens) -> list[Trigger]:
        """In the order of the text. A word comes once for each frame that has it."""
        return self._all.find(lower)

    def slots(self, lower: Tokens, triggers: Sequence[Trigger], start: int, end: int) -> list[Slot]:
        """The slots that ``lower[start:end]`` would fill if it were a name."""
        found = []
        for at in range(bisect_left(triggers, (start - _REACH - _LONGEST_TRIGGER,)), len(triggers)):
            trigger = triggers[at]
            if trigger.start > end + _REACH:
                break
            if (slot := self._slot(lower, trigger, start, end)) and slot not in found:
                found.append(slot)
        return found

    def expected(self, slot: Slot) -> frozenset[Role]:
        """Empty if nothing is known."""
        return frozenset(self.expects.get(slot.frame, {}).get(slot.role, ()))

    def events(self, lower: Tokens, arguments: Sequence[Argument]) -> list[FoundEvent]:
        """One event for each trigger, with the arguments whose roles suit its slots.

        Patterns that were given annotation answer in the annotation's types alone. A trigger
        learnt from name labels counts only if it has an argument.
        """
        order = sorted(range(len(arguments)), key=lambda number: arguments[number][:2])
        ordered = [arguments[number] for number in order]
        found: dict[int, FoundEvent] = {}
        for trigger in self._reported.find(lower):
            filled = tuple((role, order[at]) for role, at in self._filled(lower, trigger, ordered))
            rival = found.get(trigger.start)
            is_event = filled or self.frames[trigger.number].source is not FrameSource.TEXT
            if is_event and (rival is None or len(filled) > len(rival.arguments)):
                found[trigger.start] = FoundEvent(trigger, filled)
        return list(found.values())

    def _filled(
        self, lower: Tokens, trigger: Trigger, arguments: Sequence[Argument]
    ) -> Iterator[tuple[str, int]]:
        fallbacks = {(f.before, f.kind): f.role for f in self.frames[trigger.number].fallbacks}
        for at, before in _nearby_arguments(arguments, trigger.start, trigger.end):
            start, end, kind = arguments[at]
            fallback = fallbacks.pop((before, kind), None) if kind else None
            slot = self._slot(lower, trigger, start, end)
            if slot and (kind is None or kind in (self.expected(slot) or Role)):
                yield slot.role, at
            elif fallback:
                yield fallback, at

    def _slot(self, lower: Tokens, trigger: Trigger, start: int, end: int) -> Slot | None:
        before = end <= trigger.start
        a, b = (end, trigger.start) if before else (trigger.end, start)
        if not 0 <= b - a <= _REACH:
            return None
        reader, index = self._reader, self._index
        gap, rest = reader.gap[lower[a:b]]
        direct = index.get((trigger.number, before, gap))
        patterns = direct or (
            before and rest is not None and index.get((trigger.number, True, rest))
        )
        if not patterns:
            return None
        outer = reader.before(lower, start) if before else reader.after(lower, end)
        pattern = patterns.get(outer) or patterns.get("")
        if not pattern or not pattern.role:
            return None
        # A name that has swallowed part of the gap would otherwise match as well as the true one.
        edge = lower[max(end - 2, start) : end] if before else lower[start : min(start + 2, end)]
        if edge[-1 if before else 0] in self._fillers or "".join(edge) in self._fillers:
            return None
        cue = format_cue(lower[trigger.start : trigger.end])
        return Slot(trigger.frame, pattern.role, cue, pattern.definite and bool(direct))

    @cached_property
    def _reader(self) -> _GapReader:
        return _GapReader(self.classes, self.asides)

    @cached_property
    def _fillers(self) -> frozenset[str]:
        """Single characters are left out, because Chinese names use them too."""
        return frozenset(e for e, symbol in self.classes.items() if symbol == SKIP and len(e) > 1)

    @cached_property
    def _all(self) -> _TriggerFinder:
        return _TriggerFinder(self.frames, *FrameSource)

    @cached_property
    def _reported(self) -> _TriggerFinder:
        is_annotated = any(frame.source is FrameSource.ANNOTATION for frame in self.frames)
        return _TriggerFinder(self.frames, FrameSource.ANNOTATION) if is_annotated else self._all

    @cached_property
    def _index(self) -> dict[tuple[int, bool, Tokens], dict[str, Pattern]]:
        index: dict[tuple[int, bool, Tokens], dict[str, Pattern]] = {}
        for number, frame in enumerate(self.frames):
            for pattern in frame.patterns:
                by_outer = index.setdefault((number, pattern.before, pattern.gap), {})
                by_outer.setdefault(pattern.outer, pattern)
        return index


class _Use(NamedTuple):
    label: str
    name: Tokens
    beyond: str
    """In text that is cut into characters, the one on the word's far side."""


def train_events(
    sentences: Sequence[Sentence], language: Language, annotated: Sequence[AnnotatedDocument] = ()
) -> EventPatterns:
    seeds = read_table(language, "events")
    classes, asides = seed_classes(seeds, language), seeds.get("asides", {})
    reader = _GapReader(classes, asides)
    expects: _Expects = defaultdict(dict)
    frames = [Frame("", FrameSource.SEED, tuple(parse_entries(seeds.get("not_triggers", ""))))]
    for key, table in seeds.get("events", {}).items():
        frame = _seed_frame(key.split()[0], table, seeds["common"], reader, expects)
        frames += _split_by_voice(frame, seeds.get("active_ending"))
    marked = _annotated_frames(annotated, frames, reader, expects)
    learnt = _learnt_frames(sentences, language, frames, reader, expects)
    return EventPatterns(classes, asides, (*marked, *frames, *learnt), dict(expects))


def _seed_frame(
    name: str,
    table: Mapping[str, str],
    common: Mapping[str, str],
    reader: _GapReader,
    expects: _Expects,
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
                    place = _parse_template(words, reader)
                    patterns.append(Pattern(*place, role if kinds else "", slots is table))
    filled = {p[:2] for p in patterns if p.role and not p.outer}
    needed = tuple(p for p in patterns if p.role or p[:2] in filled)
    return Frame(name, FrameSource.SEED, tuple(parse_entries(table["triggers"])), needed)


def _parse_template(words: Tokens, reader: _GapReader) -> tuple[bool, Tokens, str]:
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
    reader: _GapReader,
    expects: _Expects,
) -> Iterator[Frame]:
    """Words that often stand by a name, nearly always of one type, as triggers or as new slots of
    the seeds. Titles, places and other listed words are not events, and are left out."""
    listed = word_classes(language)
    small = {word for word, names in listed.items() if "function_word" in names}
    seeded: dict[str, list[Frame]] = defaultdict(list)
    for frame in seeds:
        for word in frame.words:
            seeded[word].append(frame)
    uses, totals = _words_by_entities(sentences, small)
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
        name = frames[0].name if frames else LEARNT_EVENT + word
        role = " ".join(("_", *gap, word) if before else (word, *gap, "_"))
        if role not in expects[name]:
            expects[name][role] = _usual_roles(Counter(map(role_of, labels.elements())))
            definite = count >= max(_DEFINITE_USES, _DEFINITE_PULL * totals[word])
            yield Frame(
                name, FrameSource.TEXT, (word,), (Pattern(before, gap, "", role, definite),)
            )


def _is_fragment(uses: Sequence[_Use]) -> bool:
    """Whether it is only part of a longer word, or of a set phrase with one or two names."""
    beyond = Counter(use.beyond for use in uses if use.beyond.isalpha())
    is_cut_short = max(beyond.values(), default=0) >= _FRAGMENT_SHARE * len(uses)
    return is_cut_short or len({use.name for use in uses}) < _LEAST_ENTITIES


def _words_by_entities(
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
            left = fold_case(tokens[max(edges[2 * number], span.start - width - 2) : span.start])
            right = fold_case(tokens[span.end : min(edges[2 * number + 3], span.end + width + 2)])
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


def _annotated_frames(
    documents: Sequence[AnnotatedDocument],
    seeds: Sequence[Frame],
    reader: _GapReader,
    expects: _Expects,
) -> list[Frame]:
    """A frame for each type of event, whose slots are added to ``expects``.

    Documents that have no event are taken not to be annotated for them.
    """
    documents = [document for document in documents if document.events]
    if not documents:
        return []
    gaps: dict[tuple[str, bool, Tokens], Counter[str]] = defaultdict(Counter)
    nearest: dict[tuple[str, bool, Role], Counter[str]] = defaultdict(Counter)
    kinds: dict[tuple[str, str], Counter[Role]] = defaultdict(Counter)
    for label, (_, _, kind), before, between, role, is_nearest in _mentions_near_triggers(
        documents
    ):
        assert kind
        if len(between) <= _REACH:
            gaps[label, before, reader.gap[between][0]][role] += 1
        if is_nearest:
            nearest[label, before, kind][role] += 1
        if role:
            kinds[label, role][kind] += 1
    for (label, role), counts in kinds.items():
        expects[label][role] = _usual_roles(counts)
    patterns, fallbacks = defaultdict(list), defaultdict(list)
    for (label, before, gap), role, share in _majority_answers(gaps):
        if len(gap) < 2 or gaps[label, before, gap][role] > 1:
            patterns[label].append(Pattern(before, gap, "", role, share >= _DEFINITE_SHARE))
    for (label, before, kind), role, _ in _majority_answers(nearest):
        fallbacks[label].append(Fallback(before, kind, role))
    return [
        Frame(
            name,
            FrameSource.ANNOTATION,
            tuple(words),
            tuple(patterns[name]),
            tuple(fallbacks[name]),
        )
        for name, words in _annotated_triggers(documents, seeds).items()
    ]


def _usual_roles(kinds: Counter[Role]) -> tuple[Role, ...]:
    return tuple(sorted(k for k, count in kinds.items() if count >= _USUAL_SHARE * kinds.total()))


def _majority_answers(table: Mapping[_K, Counter[str]]) -> Iterator[tuple[_K, str, float]]:
    """For each key that often has an answer, the commonest one and its share."""
    for key, counts in table.items():
        total = counts.total() + 1  # a single use is not certainty
        if counts.total() - counts[""] >= _LEAST_SHARE * total:
            answer = max(filter(None, counts), key=counts.__getitem__)
            yield key, answer, counts[answer] / total


def _annotated_triggers(
    documents: Sequence[AnnotatedDocument], seeds: Sequence[Frame]
) -> dict[str, list[str]]:
    """Words that are often marked, and unseen seeds whose fellows are."""
    marked = [{e.trigger[:3]: e.trigger.label for e in d.events} for d in documents]
    words = [
        "".join(fold_case(document.sentences[sentence][start:end]))
        for document, labels in zip(documents, marked, strict=True)
        for sentence, start, end in labels
    ]
    phrases = PhraseMatcher([*words, *(word for seed in seeds for word in seed.words)], "")
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for document, labels in zip(documents, marked, strict=True):
        for number, lower in enumerate(map(fold_case, document.sentences)):
            for start, end in phrases.find_outermost(lower):
                uses["".join(lower[start:end])][labels.get((number, start, end), "")] += 1
    chosen = {word: label for word, label, _ in _majority_answers(uses)}
    pooled: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in seeds:
        for word in seed.words if seed.name else ():
            pooled[seed.name].update(uses.get(word, ()))
    kin = {name: label for name, label, _ in _majority_answers(pooled)}
    for seed in seeds:
        for word in seed.words if seed.name in kin else ():
            if word not in uses:
                chosen.setdefault(word, kin[seed.name])
    triggers = defaultdict(list)
    for word, label in chosen.items():
        triggers[label].append(word)
    return triggers


def _mentions_near_triggers(
    documents: Sequence[AnnotatedDocument],
) -> Iterator[tuple[str, Argument, bool, Tokens, str, bool]]:
    """For each mention near a trigger: the event's type, the mention, whether it is before the
    trigger, the words between, its role if any, and whether it is the nearest of its kind."""
    for document in documents:
        found: dict[int, set[Argument]] = defaultdict(set)
        for mention in (*document.mentions, *(m for e in document.events for _, m in e.arguments)):
            found[mention.sentence].add(argument_of(mention))
        mentions = {number: sorted(arguments) for number, arguments in found.items()}
        sentences = {number: fold_case(document.sentences[number]) for number in mentions}
        for trigger, filled in document.events:
            number = trigger.sentence
            roles = {argument_of(m): role for role, m in filled if m.sentence == number}
            seen = set()
            for at, before in _nearby_arguments(
                mentions.get(number, ()), trigger.start, trigger.end
            ):
                argument = mentions[number][at]
                a, b = (argument.end, trigger.start) if before else (trigger.end, argument.start)
                is_nearest = (before, argument.role) not in seen
                seen.add((before, argument.role))
                role = roles.get(argument, "")
                yield trigger.label, argument, before, sentences[number][a:b], role, is_nearest
