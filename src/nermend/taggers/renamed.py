"""A tagger whose types are renamed, merged or ignored."""

from collections.abc import Sequence

from nermend.core import Document, Progress, Sentence, sentences_of, silent
from nermend.core.text import Tokens, regrouped
from nermend.formats.mapping import TypeMap
from nermend.taggers.base import Advance, Answer, Gauges, ListSize, Tagger
from nermend.taggers.text import TextTagger


class Renamed(Tagger):
    def __init__(self, inner: Tagger, types: TypeMap) -> None:
        self.inner, self.types = inner, types
        self.reads_alone, self.reads_documents = inner.reads_alone, inner.reads_documents
        self.hidden, self.batch_tokens = inner.hidden, inner.batch_tokens

    @property
    def text_tagger(self) -> TextTagger | None:
        return self.inner.text_tagger

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        return self._renamed(sentences, self.inner.answers(sentences, n, advance))

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        return self._renamed(sentences, self.inner.guesses(sentences, n, advance))

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self.inner.gauges(sentences, advance)

    def notes(self, documents: Sequence[Document]) -> list[str]:
        return self.inner.notes(documents)

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        tagged = self.inner.tag(documents, nbest=nbest, progress=progress)
        return regrouped(map(self.types.sentence, sentences_of(tagged)), tagged)

    def _renamed(self, sentences: Sequence[Tokens], answers: Sequence[Answer]) -> list[Answer]:
        pairs = zip(sentences, answers, strict=True)
        renamed = (self.types.sentence(Sentence(tokens, **a._asdict())) for tokens, a in pairs)
        return [Answer(sentence.spans, sentence.candidates) for sentence in renamed]
