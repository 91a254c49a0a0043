"""``nermend.compare``, ``explain_tagger``, ``find_label_errors`` and ``write_report``."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from nermend import comparison, report
from nermend.api.lists import Labels, Tagging, Text, read_taggings
from nermend.api.models import load_tagger
from nermend.audit.suspects import Audit, audit
from nermend.core import Document, InputError, Progress, silent
from nermend.core.errors import naming_arguments
from nermend.core.outputs import StrPath
from nermend.explain import Explanation, explain
from nermend.languages import Language
from nermend.taggers import Tagger

write_report = naming_arguments()(report.write_report)


@naming_arguments()
def compare(
    tokens: Text,
    gold: Tagging,
    predictions: Mapping[str, Tagging],
    *,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
    train: Sequence[Document] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> comparison.Comparison:
    """Whether named predictions differ by more than chance. The first is the baseline."""
    if not isinstance(predictions, Mapping):
        raise InputError("predictions is not a dict", "Name each, as in {'old': old, 'new': new}")
    named = {f"predictions[{name!r}]": rows for name, rows in predictions.items()}
    truth, outputs, *_ = read_taggings(tokens, gold, named, labels, document_ids)
    given = dict(zip(predictions, outputs, strict=True))
    return comparison.compare(truth, given, train=train, alpha=alpha, seed=seed)


@naming_arguments()
def explain_tagger(
    tagger: StrPath | Tagger,
    tokens: Text,
    gold: Tagging,
    *,
    labels: Labels | None = None,
    train: Sequence[Document] | None = None,
    swaps: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Explanation:
    """Whether a tagger reads each entity or its context. ``limit`` samples so many entities."""
    truth = read_taggings(tokens, gold, {}, labels, None).gold
    live = tagger if isinstance(tagger, Tagger) else load_tagger(tagger)
    with live.lock:
        return explain(
            live, truth, train=train, swaps=swaps, limit=limit, seed=seed, progress=progress
        )


@naming_arguments()
def find_label_errors(
    tokens: Text,
    gold: Tagging,
    *predictions: Tagging,
    labels: Labels | None = None,
    document_ids: Iterable[Hashable] | None = None,
    train: Sequence[Document] | None = None,
    encoder: StrPath | None = None,
    language: Language | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Audit:
    """Rank the gold labels that are probably wrong. No tagger may have been trained on the gold."""
    named = {f"predictions[{number}]": rows for number, rows in enumerate(predictions)}
    truth, outputs, *_ = read_taggings(tokens, gold, named, labels, document_ids)
    return audit(
        truth,
        outputs,
        train=train,
        encoder=encoder,
        language=language,
        seed=seed,
        progress=progress,
    )
