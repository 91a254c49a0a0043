"""The layer that scores tags, as it is while an encoder is tuned."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nermend.formats.schemes import OUTSIDE, Tag
from nermend.learning.arrays import Floats
from nermend.learning.crf import OPENING, posterior
from nermend.taggers.huggingface.labels import side_sums
from nermend.taggers.tagset import Labelling


def sides_of(tag: Tag) -> tuple[bool, bool, bool]:
    """Whether its word is known to be an entity's first, any of its words, and its last."""
    return tag.prefix in "BS", tag != OUTSIDE, tag.prefix in "ES"


class Head(nn.Module):
    """A tag's score is the sum of its sides' scores, as in ``learning.crf``. Each has a part that
    all types share, so that a rare type learns its boundaries from the others."""

    def __init__(self, width: int, labelling: Labelling) -> None:
        super().__init__()
        self._types, tags = labelling.types, labelling.tag_set.tags
        parts = torch.zeros(3, 1 + len(self._types), len(tags))
        for column, tag in enumerate(tags):
            if tag.label:
                rows = [0, 1 + self._types.index(tag.label)]
                parts[:, rows, column] = torch.tensor(sides_of(tag))[:, None].float()
        self.parts = nn.Buffer(parts.flatten(0, 1))
        self.base = nn.Buffer(OPENING * parts[0, 0])
        self.weights = nn.Parameter(torch.zeros(len(self.parts), width + 1))
        """With the biases last."""

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            weights = self.parts.T @ self.weights
            return nn.functional.linear(states.float(), weights[:, :-1], weights[:, -1] + self.base)

    @torch.no_grad()
    def inherit(self, old: nn.Linear, outputs: Mapping[Tag, int], types: Mapping[str, str]) -> None:
        """Start each type from the one of a tagger's that ``types`` gives for it."""
        rows = torch.cat([old.weight, old.bias[:, None]], dim=1)
        rows, weights = rows - rows[outputs[OUTSIDE]], self.weights.view(3, -1, rows.shape[1])
        for new, label in types.items():
            own = {tag.prefix: rows[at] for tag, at in outputs.items() if tag.label == label}
            inside = own.get("I", next(iter(own.values())))
            column = 1 + self._types.index(new)
            weights[0, column], weights[1, column] = own.get("B", inside) - inside, inside
            weights[0, column, -1] -= OPENING

    @torch.no_grad()
    def plain(self) -> nn.Linear:
        """The same scores, from a layer that any library can load."""
        weights = self.parts.T @ self.weights
        linear = nn.Linear(weights.shape[1] - 1, len(weights), device="meta")
        state = {"weight": weights[:, :-1].clone(), "bias": weights[:, -1] + self.base}
        linear.load_state_dict(state, assign=True)
        return linear


def sequence_loss(scores: Tensor, wanted: Tensor, lengths: Sequence[int], reader: Floats) -> Tensor:
    """Something with the gradient of the CRF's negative log-likelihood. ``wanted`` has the tags."""
    sizes = np.array(lengths)
    sums = side_sums(scores.detach().cpu().numpy(), reader)
    marginals = posterior(sums, sizes.cumsum() - sizes, sizes).marginals.transpose(1, 0, 2)
    slopes = np.pad(marginals, ((0, 0), (0, 0), (1, 0))).reshape(len(sums), -1) @ reader.T
    return (scores * (torch.from_numpy(slopes).to(scores) - wanted)).sum()
