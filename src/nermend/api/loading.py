"""Opening taggers and repairers, which are then called on strings."""

from collections.abc import Sequence

from nermend import live, repair
from nermend.core.outputs import StrPath
from nermend.taggers import Tagger
from nermend.taggers.arguments import naming_arguments
from nermend.taggers.loading import check_cache
from nermend.taggers.text import call_settings


@naming_arguments()
def load_tagger(
    name: StrPath,
    *,
    exact: bool = False,
    labels: Sequence[str] | None = None,
    cache: StrPath | None = None,
) -> Tagger:
    """Open any tagger: a folder, or ``hf:``, ``spacy:``, ``text:`` or ``py:`` and its name.

    Call it on a string or on many. ``exact`` turns off a transformer's reduced precision,
    ``labels`` names an ``hf:`` model's outputs, and ``cache`` keeps a ``text:`` tagger's answers.
    """
    check_cache(cache, name)
    with call_settings(cache):
        return live.load_tagger(name, exact=exact, labels=labels)


@naming_arguments()
def load_repairer(
    folder: StrPath | None = None, *, exact: bool = False, cache: StrPath | None = None
) -> repair.Repairer:
    """Open a stored repairer, or the built-in one. Call it on a string and its entities.

    ``exact`` and ``cache`` are for any tagger that it holds.
    """
    check_cache(cache, folder)
    with call_settings(cache):
        return repair.built_in() if folder is None else repair.load(folder, exact=exact)
