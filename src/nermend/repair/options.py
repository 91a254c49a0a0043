"""What to do with the labels: the options side by side, or whether an encoder is worth trying."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nermend.core import Document, sentences_of
from nermend.core.display import percent, points
from nermend.core.text import regrouped
from nermend.languages import Language
from nermend.repair.forecast import Fit
from nermend.repair.stages import REWEIGHS
from nermend.scoring import score
from nermend.scoring.interval import paired_gain

_ENCODERS = {
    Language.ENGLISH: "FacebookAI/roberta-base",
    Language.CHINESE: "google-bert/bert-base-chinese",
    Language.OTHER: "FacebookAI/xlm-roberta-base",
}
_ROOM, _FEWEST_ENTITIES = 0.8, 100
"""An encoder is suggested below this F1, and from so many labelled entities."""
_AS_GOOD = 0.005


def with_suggestion(fit: Fit) -> Fit:
    """For a fit that had no encoder."""
    *_, last = REWEIGHS
    counts = fit.stages[last]
    if counts.f1 >= _ROOM or counts.gold < _FEWEST_ENTITIES:
        return fit
    advice = (
        f"An encoder is likely to help: repair stops at {percent(counts.f1)}, and there are "
        f"{counts.gold:,} labelled names to tune one on. It takes some minutes."
    )
    return replace(fit, advice=advice, suggested_encoder=_ENCODERS[fit.repairer.language])


def with_options(
    fit: Fit, gold: Sequence[Document], tried: Mapping[str, Sequence[Document]], seed: int
) -> Fit:
    """``tried`` has the held-out output of "repair" and "encoder", each alone, and of "both"."""
    outputs = {k: regrouped(sentences_of(v), gold) for k, v in tried.items()}
    options = {"tagger": fit.renamed} | {k: score(gold, v).overall for k, v in outputs.items()}
    gain = paired_gain(gold, outputs["repair"], outputs["both"], seed=seed)
    measured = f"{points(gain.f1)} F1 (95% interval {points(gain.low)} to {points(gain.high)})"
    if options["encoder"].f1 >= max(each.f1 for each in options.values()) - _AS_GOOD > 0:
        advice = (
            "The encoder alone is as good as any other option, so the tagger, and its bill, can go."
        )
        return replace(fit, options=options, advice=advice, needs_tagger=False)
    if gain.low > 0:
        advice = f"Use both: the encoder adds {measured} to repair."
    else:
        advice = (
            f"No clear gain from the encoder: it measures {measured} beside repair alone, which is "
            "far quicker."
        )
    return replace(fit, options=options, advice=advice)
