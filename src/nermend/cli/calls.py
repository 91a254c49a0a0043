"""What the commands that may run a ``text:`` tagger share."""

from collections.abc import Iterator
from contextlib import contextmanager

from nermend.cli.terminal import note, showing_progress
from nermend.core import Progress


@contextmanager
def running_tagger(tagger: str | None, cache: str | None, *files: str | None) -> Iterator[Progress]:
    """Show progress, and each round of calls before it is made. ``files`` are the command's own."""
    from nermend.taggers.calls import call_settings
    from nermend.taggers.opening import check_cache

    check_cache(cache, tagger, files)
    with showing_progress() as progress, call_settings(cache, lambda line: note([line]), progress):
        yield progress
