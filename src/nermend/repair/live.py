"""Fitting a repairer with a live tagger, which it may question again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from nermend.core import Document, Progress, silent
from nermend.core.outputs import StrPath
from nermend.repair.fitting import Fitting, fit
from nermend.repair.forecast import Fit
from nermend.scoring.unlabelled import on_labelled_tokens
from nermend.taggers import Tagger
from nermend.taggers.gold import expect_types
from nermend.taggers.hmm.margins import LONGEST
from nermend.taggers.named import Named
from nermend.taggers.system import System


def fit_tagger(
    tagger: StrPath | Named | Tagger,
    gold: Sequence[Document],
    *,
    background: Sequence[Document] = (),
    opened: Tagger | None = None,
    exact: bool = False,
    progress: Progress = silent,
    **options: Unpack[Fitting],
) -> Fit:
    """Tag ``gold``, ask again about the doubtful names, and learn to repair from both.

    ``background`` is related text, which is tagged too. Only a repairer of one of our systems, or
    of a tagger that was given by name, can be saved. ``opened`` is that tagger, if it is open.
    """
    named = None
    if not isinstance(tagger, Tagger):
        named = tagger if isinstance(tagger, Named) else Named.of(tagger, None, {})
        tagger = opened or named.open(exact=exact, is_given=True)
    expect_types(tagger, gold)
    predicted = on_labelled_tokens(gold, tagger.tag(gold, nbest=LONGEST, progress=progress))
    notes = tagger.notes(predicted)
    related = tagger.tag(background, progress=progress) if background else ()
    fitted = fit(gold, predicted, background=related, tagger=tagger, progress=progress, **options)
    named = None if isinstance(tagger, System) else named
    return replace(
        fitted, repairer=replace(fitted.repairer, named=named), notes=(*notes, *fitted.notes)
    )
