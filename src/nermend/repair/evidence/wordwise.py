"""What the sources share that read every word, and so find entities that nothing proposed."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.special import logit

from nermend.core.strings import MAX_NAME_TOKENS
from nermend.extraction.extents import Entities
from nermend.learning.arrays import Floats, Mask
from nermend.learning.crf import Posterior
from nermend.learning.features import Features, Kind
from nermend.repair.context import Context
from nermend.repair.evidence.base import CEILING, Edit, Evidence, Proposals
from nermend.repair.table import Candidates

_PROPOSED = 0.01


class Wordwise(Evidence):
    is_model = True
    prefix: ClassVar[str]
    """Of its features' names."""
    kind: ClassVar[Kind]
    manner: ClassVar[str]
    """How its reasons start."""

    def read(self, context: Context) -> Posterior:
        raise NotImplementedError

    def judge(self, context: Context) -> tuple[bool, Mask]:
        return False, self._chances(context, context.own)[0] < 0.9

    def likely(self, context: Context) -> tuple[Entities, Floats]:
        """The entities that it finds at all likely, and their probabilities."""
        found = context.cached(self.read)
        starts, ends, labels = found.likely(_PROPOSED, MAX_NAME_TOKENS)
        fits = ends <= context.text.limits[1, starts]
        entities = Entities(starts, ends, labels).take(fits)
        chances = self._chances(context, entities)[0]
        return entities.take(chances >= _PROPOSED), chances[chances >= _PROPOSED]

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        entities, chances = self.likely(context)
        # Its lead is raised, so that the span model seldom overrules it.
        yield Proposals(*entities, np.minimum(0, np.log(chances) + 3))

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        chance, extent, inside = self._chances(rows.context, rows.entities)
        opinions = {
            f"{self.prefix} odds": logit(chance).clip(-CEILING, CEILING) / 2,
            f"{self.prefix} chance": 2 * chance,
            f"{self.prefix} extent": logit(extent).clip(-CEILING, CEILING) / 4,
            f"{self.prefix} inside": inside,
        }
        features.add("{name}|{name} {known}*0.5|{name} {extent}*0.5", opinions, kind=self.kind)

    def explain(self, edit: Edit) -> Iterator[str]:
        table, mentions = edit.table, (*edit.added, *edit.removed)
        entities = table.entities.take(np.array([x.row for x in mentions]))
        chances = zip(self._chances(table.context, entities)[0], mentions, strict=True)
        opinions = (f"{chance:.0%} for [{each.text}]{each.label}" for chance, each in chances)
        yield f"{self.manner}: {', '.join(opinions)}"

    def inside(self, context: Context) -> Floats:
        return np.asarray(context.cached(self.read).marginals[1])

    def _chances(self, context: Context, entities: Entities) -> Floats:
        """Of each entity, of its extent with any type, and of its words being of its type."""
        found, (starts, ends, labels) = context.cached(self.read), entities
        spans, rows = found.spans(starts, ends), np.arange(len(starts))
        inside = found.mean_inside(starts, ends)[rows, labels]
        return np.array([spans[rows, labels], spans.sum(axis=1), inside]).clip(1e-9, 1 - 1e-9)
