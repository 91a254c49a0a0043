"""The likelihood of a linear-chain CRF."""

import torch
from torch import Tensor
from torch.nn.functional import pad

_FLOOR = -30.0
"""A tag's weight is kept this near the best tag's, in logs, so that no total underflows."""


def log_likelihood(scores: Tensor, moves: Tensor, paths: Tensor, mask: Tensor) -> Tensor:
    """The log-probability of each sentence's path.

    ``scores`` is (sentences, tokens, tags). ``moves`` is (to, from), with the sentence's edge as
    its last row and column, and -inf where a move is banned.
    """
    scores = scores - scores.amax(dim=-1, keepdim=True).detach()
    edge = scores.shape[-1]
    steps = pad(paths.masked_fill(~mask, edge), (1, 1), value=edge)
    taken = moves[steps[:, 1:], steps[:, :-1]] * pad(mask, (1, 0), value=True)
    stood = scores.gather(-1, paths[..., None])[..., 0] * mask
    total = _log_total(scores.clamp(min=_FLOOR).exp(), moves.exp(), mask)
    return taken.sum(dim=1) + stood.sum(dim=1) - total


def _log_total(weights: Tensor, moves: Tensor, mask: Tensor) -> Tensor:
    """The forward algorithm, rescaled at each token so that a step is one matrix product."""
    inner, opening, closing = moves[:-1, :-1].T, moves[:-1, -1], moves[-1, :-1]
    shares, totals = list[Tensor](), list[Tensor]()
    for column in weights.unbind(dim=1):
        reached = column * (shares[-1] @ inner if shares else opening)
        totals.append(reached.sum(dim=1, keepdim=True))
        shares.append(reached / totals[-1])
    last = torch.stack(shares)[mask.sum(dim=1) - 1, torch.arange(len(mask), device=mask.device)]
    return (torch.cat(totals, dim=1).log() * mask).sum(dim=1) + (last @ closing).log()
