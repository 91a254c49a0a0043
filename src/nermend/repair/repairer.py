"""A fitted repairer, and its use on new output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.core.text import longest_list, regrouped
from nermend.formats import Scheme
from nermend.languages import Language
from nermend.repair.cascade import Ranker, rerank
from nermend.repair.changes import Change, find_changes, with_changes
from nermend.repair.characters import in_characters, in_tokens
from nermend.repair.drift import Profile, differences, pooled, profile_of
from nermend.repair.keep import Keep
from nermend.repair.knowledge import Knowledge
from nermend.repair.places import places_of, windows
from nermend.repair.pooling import others_of
from nermend.repair.pooling import pooled as pooled_output
from nermend.repair.state import opening
from nermend.repair.tables import repaired_html
from nermend.repair.wariness import wariness
from nermend.repair.witnesses import NO_WITNESSES, Witnesses
from nermend.taggers import Tagger
from nermend.taggers.named import Named


@dataclass(frozen=True, slots=True)
class Cascade:
    knowledge: Knowledge
    rankers: tuple[Ranker, ...]
    eagerness: float
    list_size: int
    """How many of each sentence's candidates it weighs; 0 if it was fitted without lists."""
    caution: float = 0.0
    """The least confidence at which it makes a change."""

    def changes(
        self, documents: Sequence[Document], *, known: float, per_document: bool, progress: Progress
    ) -> list[Change]:
        """``known`` is the share of the tagger's names that were known in fitting."""
        changes: list[Change] = []
        first, total = 0, sum(len(document.sentences) for document in documents)

        def advance(step: str, done: int, size: int) -> None:
            progress("Repairing", first + done // 2, total)  # proposing is half of the work

        for window in windows(documents):
            progress("Repairing", first, total)
            members = documents[window]
            places = places_of(
                members,
                [self.knowledge] * len(members),
                per_document=per_document,
                list_size=self.list_size,
            )
            state, states, wary = opening(places, advance), {}, wariness(places, known)
            for ranker in self.rankers:
                states[ranker.stage] = state = rerank(state, ranker, wary)
            found = [c for c in find_changes(states, self.eagerness) if c.is_sure(self.caution)]
            changes += [replace(change, index=first + change.index) for change in found]
            first += len(places)
        progress("Repairing", total, total)
        return changes


@dataclass(frozen=True, slots=True)
class Findings:
    """What repair saw besides its changes. Those of the parts of an output add up."""

    held_back: int = 0
    profile: Profile = field(default_factory=dict)
    unmatched: Sequence[str] | None = None
    """The values of ``keep`` that matched nothing; None before any text."""

    def __add__(self, other: "Findings") -> "Findings":
        before = self.unmatched
        return Findings(
            self.held_back + other.held_back,
            pooled(self.profile, other.profile),
            [value for value in other.unmatched or () if before is None or value in before],
        )


class Mended(NamedTuple):
    sentences: int
    changes: tuple[Change, ...]
    findings: Findings


@dataclass(frozen=True, slots=True)
class Repaired:
    documents: tuple[Document, ...]
    changes: tuple[Change, ...]
    held_back: int
    """How many more changes ``min_confidence`` and ``keep`` stopped."""
    drift: tuple[str, ...]
    """How the output differs from what the repairer was fitted on; empty if it is alike."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Repaired({counted(len(self.changes), 'change')}, notes={self.notes!r})"

    def _repr_html_(self) -> str:
        return repaired_html(self)


@dataclass(frozen=True, slots=True)
class Repairer:
    language: Language
    types: tuple[str, ...]
    """Every type in the text that it was fitted on."""
    scheme: Scheme | None
    """How the tagger writes its tags, for new files whose own tags leave that open."""
    per_document: bool
    profile: Profile
    cascade: Cascade | None
    """None in a repairer that found no gain, and so changes nothing."""
    tagger: Tagger | None = None
    """The tagger that was trained along with it, or that it questions, if any."""
    witnesses: Witnesses = NO_WITNESSES
    named: Named | None = None
    """How to open that tagger again, if it is not stored with the repairer."""

    def apply(
        self,
        predicted: Sequence[Document],
        *others: Sequence[Document],
        min_confidence: float = 0.0,
        keep: Iterable[str] = (),
        per_document: bool = False,
        progress: Progress = silent,
    ) -> Repaired:
        """Repair a tagger's output. ``keep`` lists types and names that must not change.

        ``others`` are the outputs of the further taggers that it was fitted on, in the same order.
        """
        values = [keep] if isinstance(keep, str) else list(keep)
        joint = pooled_output(predicted, others)
        _, changes, findings = self.mend(joint, min_confidence, values, per_document, progress)
        documents = with_changes(predicted, changes)
        return Repaired(documents, changes, findings.held_back, *self.judged(findings))

    def mend(
        self,
        predicted: Sequence[Document],
        min_confidence: float,
        keep: Sequence[str],
        per_document: bool,
        progress: Progress,
    ) -> Mended:
        """The changes to an output, or to some whole windows of it."""
        if not 0 <= min_confidence <= 1:
            raise InputError(
                f"a confidence of {min_confidence} is out of range", "Give a number from 0 to 1"
            )
        self._check_types(predicted)
        listed, alone = self._with_lists(predicted, progress), per_document or self.per_document
        if self.cascade:
            listed = self.witnesses.heard(listed, self.tagger, alone, progress)
        if by_character := self._reads_characters():
            listed = in_characters(listed)
        found: list[Change] = []
        knowledge = []
        if self.cascade:
            share = self.profile.get("known")
            known = share.part / share.whole if share and share.whole else 0.0
            found = self.cascade.changes(listed, known=known, per_document=alone, progress=progress)
            knowledge = [self.cascade.knowledge] * len(predicted)
        profile = profile_of(listed, self.types, knowledge, found)
        if by_character:
            found = list(in_tokens(found, predicted))
        kept, sentences = Keep(keep, self.types), list(sentences_of(predicted))
        changes = tuple(c for c in found if c.confidence >= min_confidence and not kept.forbids(c))
        findings = Findings(len(found) - len(changes), profile, kept.unmatched(sentences))
        return Mended(len(sentences), changes, findings)

    def judged(self, findings: Findings) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """How the whole output has drifted, and the notes on it."""
        listed = f" ({', '.join(self.types)})" if self.types else ""
        notes = [
            f"--keep {quoted(value)} is neither a type{listed} nor in the text."
            for value in findings.unmatched or ()
        ]
        if not self.cascade:
            notes.append("This repairer found no gain when it was fitted, so it changes nothing.")
        if drift := tuple(differences(self.profile, findings.profile)):
            notes.append(
                "This output no longer looks like what the repairer was fitted on: "
                f"{'; '.join(drift)}. The measured gain may not hold. Check the changes, or fit "
                "again on labelled text of this kind."
            )
        return drift, tuple(notes)

    def _reads_characters(self) -> bool:
        if self.language is not Language.CHINESE or not self.cascade:
            return False
        words = self.cascade.knowledge.lexicon.words
        return 100 * sum(len(word) > 1 for word in words) < len(words)

    def _with_lists(self, predicted: Sequence[Document], progress: Progress) -> Sequence[Document]:
        """The output with the candidates that the cascade needs, from its own tagger if need be."""
        size = self.cascade.list_size if self.cascade else 0
        first = next((sentence for sentence in sentences_of(predicted) if sentence.tokens), None)
        if not size or not first or longest_list(predicted) > 1:
            return predicted
        if not self.tagger:
            raise InputError(
                "the repairer was fitted on N-best lists, and this output has none",
                f"Give it a .jsonl file from nermend tag --nbest {size}, or fit a repairer on "
                "output like this",
                line=first.line,
            )
        tagged = sentences_of(self.tagger.tag(predicted, nbest=size, progress=progress))
        pairs = zip(sentences_of(predicted), tagged, strict=True)
        return regrouped((replace(old, candidates=new.candidates) for old, new in pairs), predicted)

    def _check_types(self, predicted: Sequence[Document]) -> None:
        known = set(self.types)
        for sentence in sentences_of(predicted):
            others = (span for each in others_of(sentence) for span in each.candidates[0].spans)
            for span in (*sentence.spans, *others):
                if span.label not in known:
                    raise InputError(
                        f"the repairer does not know the type {quoted(span.label)}; "
                        f"it knows {', '.join(self.types) or 'none'}",
                        "Fit a repairer on this tagger's output",
                        line=sentence.line_of(span.start),
                    )
