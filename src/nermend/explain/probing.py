"""Asking a tagger about altered sentences: in batches, and never twice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nermend.core import Progress, Span
from nermend.core.text import Tokens
from nermend.explain.cases import Case, Reading
from nermend.taggers import Tagger
from nermend.taggers.base import altered, guessed, stand_in


class Probe(NamedTuple):
    tokens: Tokens
    start: int
    end: int
    line: int | None
    is_hidden: bool = False


def alone(case: Case) -> Probe:
    return Probe(case.words, 0, len(case.words), case.sentence.line)


def swapped(case: Case, words: Tokens, reach: int) -> Probe:
    tokens, start = altered(case.sentence.tokens, case.start, case.end, words, reach)
    return Probe(tokens, start, start + len(words), case.sentence.line)


def hidden(case: Case, token: str, reach: int) -> Probe:
    """Each token is replaced, so a tagger that ignores the words answers as it did before."""
    blanks = (stand_in(token, case.sentence.tokens),) * len(case.words)
    return swapped(case, blanks, reach)._replace(is_hidden=True)


def narrowed(probe: Probe, before: int, after: int) -> Probe:
    """With only so many words of context on each side."""
    cut = max(0, probe.start - before)
    tokens = probe.tokens[cut : probe.end + after]
    return probe._replace(tokens=tokens, start=probe.start - cut, end=probe.end - cut)


@dataclass
class Prober:
    tagger: Tagger
    answers: dict[Tokens, tuple[Span, ...]]
    by_token: bool
    reach: int
    """How many tokens a probe keeps on each side."""
    progress: Progress

    def read(self, step: str, probes: Iterable[Probe]) -> list[Reading]:
        probes = list(probes)
        lines = {probe.tokens: probe.line for probe in probes if probe.tokens not in self.answers}
        found = guessed(self.tagger, lines, 1, step, self.progress)
        self.answers.update((tokens, answer.spans) for tokens, answer in found)
        return [self._reading(probe) for probe in probes]

    def _reading(self, probe: Probe) -> Reading:
        spans = self.answers[probe.tokens]
        if probe.is_hidden:
            spans = _rejoined(spans, probe.start, probe.end)
        reading = Reading.of(spans, probe.start, probe.end)
        return reading._replace(fits=True) if self.by_token else reading


def _rejoined(spans: Sequence[Span], start: int, end: int) -> tuple[Span, ...]:
    """Nothing shows how many names the stand-ins hide, so neighbours of one type are one name."""
    joined: list[Span] = []
    for span in spans:
        last = joined[-1] if joined and start < span.start < end else None
        if last and (last.end, last.label) == (span.start, span.label):
            joined[-1] = Span(last.start, span.end, span.label)
        else:
            joined.append(span)
    return tuple(joined)
