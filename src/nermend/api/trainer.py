"""Scores for the Hugging Face Trainer. Arrays and tensors are used as they come."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from nermend.api.lists import Labels, label_list
from nermend.api.scoring import score
from nermend.core import InputError
from nermend.core.counts import ratio
from nermend.formats import Scheme
from nermend.taggers.tagset import special_labels

_IGNORED = -100
"""The label of padding, special tokens and the later pieces of a word."""


@dataclass(slots=True)
class TrainerMetrics:
    labels: list[str]
    """With O for those that are no tags."""
    skipped: frozenset[int]
    """The gold labels of pieces that are not scored."""
    strict: bool
    scheme: Scheme | str | None
    _rows: list[list[tuple[int, int]]] = field(default_factory=list, repr=False)
    """The gold and predicted tags so far: with ``batch_eval_metrics`` they come in parts."""

    def __call__(self, prediction: Any, compute_result: bool = True) -> dict[str, float]:
        self._rows += self._pairs(prediction[0], prediction[1])
        if not compute_result:
            return {}
        rows, self._rows = self._rows, []
        gold, given = ([[pair[side] for pair in row] for row in rows] for side in (0, 1))
        result = score(gold, given, labels=self.labels, strict=self.strict, scheme=self.scheme)
        same = [left == right for row in rows for left, right in row]
        parts = {"": result.overall} | {f"{label}_": c for label, c in result.by_type.items()}
        return {"accuracy": ratio(sum(same), len(same))} | {
            prefix + measure: getattr(counts, measure)
            for prefix, counts in parts.items()
            for measure in ("precision", "recall", "f1")
        }

    def _pairs(self, outputs: Any, gold: Any) -> Iterator[list[tuple[int, int]]]:
        if isinstance(outputs, tuple):  # with hidden states or attention
            outputs = outputs[0]
        if isinstance(outputs, list):  # with eval_do_concat_batches=False
            for batch in zip(outputs, gold, strict=True):
                yield from self._pairs(*batch)
            return
        if outputs.ndim == 3:
            if outputs.shape[-1] != len(self.labels):
                cause = (
                    f"the model has {outputs.shape[-1]} labels, and {len(self.labels)} are given"
                )
                raise InputError(cause, "Give model.config.id2label")
            outputs = outputs.argmax(-1)
        for wanted, given in zip(gold.tolist(), outputs.tolist(), strict=True):
            yield [pair for pair in zip(wanted, given, strict=True) if pair[0] not in self.skipped]


def compute_metrics(
    labels: Labels, *, strict: bool = False, scheme: Scheme | str | None = None
) -> TrainerMetrics:
    """The function to give a Trainer as ``compute_metrics``, for a model with these labels."""
    tags = label_list(labels)
    if not all(isinstance(tag, str) for tag in tags):
        remedy = "Give the Trainer compute_metrics=nermend.compute_metrics(model.config.id2label)"
        raise InputError("the labels are not tags", remedy)
    special = special_labels(tags)
    tags = ["O" if number in special else tag for number, tag in enumerate(tags)]
    score([tags], [tags])  # refuses LABEL_0 now, and not after an epoch
    return TrainerMetrics(tags, frozenset({_IGNORED, *special}), strict, scheme)
