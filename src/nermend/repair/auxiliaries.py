"""The auxiliary predictions that a repairer was fitted with."""

from collections.abc import Sequence
from dataclasses import dataclass

from nermend.core import Document, InputError, Progress, sentences_of
from nermend.core.display import counted
from nermend.repair.evidence.ensemble import others_of
from nermend.repair.evidence.gazetteers import NameList, with_matches
from nermend.repair.evidence.probes import with_probes
from nermend.taggers import Tagger


@dataclass(frozen=True, slots=True)
class Auxiliaries:
    members: int = 1
    """How many taggers are pooled."""
    lists: tuple[NameList, ...] = ()
    probes: bool = False

    def require(self, members: int) -> None:
        if members != self.members:
            raise InputError(
                f"the repairer was fitted on {counted(self.members, 'prediction')}, and there "
                f"{'is' if members == 1 else 'are'} {members}",
                "Give it the output of the same taggers, in the same order",
            )

    def attach(
        self,
        documents: Sequence[Document],
        tagger: Tagger | None,
        per_document: bool,
        progress: Progress,
    ) -> Sequence[Document]:
        """Pooled output, with every other opinion too."""
        if first := next(sentences_of(documents), None):
            self.require(1 + len(others_of(first)))
        if self.probes and tagger:
            documents = with_probes(documents, tagger, per_document=per_document, progress=progress)
        return with_matches(documents, self.lists)
