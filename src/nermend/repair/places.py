"""A tagger's sentences, placed in their documents and windows."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, groupby, pairwise, starmap
from operator import attrgetter

from nermend.core import Document, Sentence, Span
from nermend.core.text import Tokens, batches, token_count
from nermend.extraction.clusters import clusters
from nermend.extraction.events import Trigger
from nermend.extraction.nominals import Nominal
from nermend.extraction.parse import MARGIN, Parse, lower_case_words, parse
from nermend.repair.knowledge import Knowledge
from nermend.repair.listing import Listing
from nermend.repair.testimony import Testimony

WINDOW_TOKENS = 200_000


@dataclass(frozen=True, eq=False)
class Place:
    """A sentence as the tagger left it, and what may be used to judge it."""

    index: int
    document: int
    cluster: int
    """The documents of a cluster are about the same things, and lie in one window."""
    window: int
    """Documents share evidence only within a window."""
    is_run: bool
    """Whether a run of sentences stands in for its document."""
    sentence: Sentence
    cover: Sequence[Span | None]
    lower: Tokens
    parse: Parse
    knowledge: Knowledge
    listing: Listing | None
    """None without an N-best list."""

    def heard(self, start: int, end: int) -> Iterator[Testimony]:
        """The second opinions on any of these tokens."""
        if not self.sentence.opinions:
            return iter(())
        return iter(dict.fromkeys(chain.from_iterable(self._by_token[start:end])))

    @cached_property
    def _by_token(self) -> list[list[Testimony]]:
        by_token: list[list[Testimony]] = [[] for _ in self.lower]
        for each in map(Testimony, self.sentence.opinions):
            for at in range(each.start, each.end):
                by_token[at].append(each)
        return by_token

    @cached_property
    def nominals(self) -> list[Nominal]:
        extractors = self.knowledge.extractors
        return extractors.nominals.find(self.sentence.tokens) if extractors else []

    @cached_property
    def triggers(self) -> list[Trigger]:
        extractors = self.knowledge.extractors
        return extractors.events.triggers(self.lower) if extractors else []

    @cached_property
    def idioms(self) -> frozenset[int]:
        """The tokens that are in one."""
        extractors = self.knowledge.extractors
        found = extractors.parser.idioms(self.lower) if extractors else ()
        return frozenset(at for start, end in found for at in range(start, end))

    def nominal_from(self, end: int) -> Nominal | None:
        """The first nominal that ends here or later."""
        at = bisect_left(self.nominals, end, key=attrgetter("end"))
        return self.nominals[at] if at < len(self.nominals) else None


def windows(documents: Sequence[Document]) -> Iterator[slice]:
    """Runs of consecutive documents of bounded size, fixed by the input alone."""
    sizes = map(len, batches(documents, token_count, WINDOW_TOKENS))
    return starmap(slice, pairwise(accumulate(sizes, initial=0)))


def _sharing(
    documents: Sequence[Document], knowledge: Sequence[Knowledge], per_document: bool
) -> Iterator[slice]:
    """The windows, cut wherever the knowledge changes.

    In cross-validation each fold's knowledge holds the other folds' gold, so a vote from another
    fold would bring a name its own answer.
    """
    for _, run in groupby(range(len(documents)), lambda n: n if per_document else id(knowledge[n])):
        numbers = list(run)
        first = numbers[0]
        for window in windows(documents[first : numbers[-1] + 1]):
            yield slice(first + window.start, first + window.stop)


def places_of(
    documents: Sequence[Document],
    knowledge: Sequence[Knowledge],
    *,
    per_document: bool,
    list_size: int,
) -> list[Place]:
    """Every sentence, given the knowledge that each document may use and how many candidates."""
    places: list[Place] = []
    for window, members in enumerate(_sharing(documents, knowledge, per_document)):
        common = lower_case_words(documents[members])
        texts = [[sentence.tokens for sentence in each.sentences] for each in documents[members]]
        for number, cluster in enumerate(clusters(texts) if len(texts) > 1 else [0], members.start):
            document, known = documents[number], knowledge[number]
            parses = parse(document, known.classes, known.common, common)
            for sentence, parsed in zip(document.sentences, parses, strict=True):
                lower, cover = parsed.lower[MARGIN:-MARGIN], sentence.cover()
                listed = sentence.candidates[:list_size]
                listing = Listing(listed) if listed else None
                scopes = len(places), number, members.start + cluster, window, document.is_run
                places.append(Place(*scopes, sentence, cover, lower, parsed, known, listing))
    return places
