"""``nermend convert``: another format or tag scheme, or data augmentation."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import PREDICTION, with_reading
from nermend.cli.terminal import describe_sizes, note, say, say_json
from nermend.core import InputError
from nermend.formats import Reading, Scheme, convert
from nermend.formats.converting import Converted


@with_reading(without=PREDICTION)
def convert_command(
    source: Annotated[str, Argument(metavar="INPUT", help=f"Labelled text. {options.PLACES}")],
    output: Annotated[str, Argument(metavar="OUT", help="Its ending chooses the format.")],
    *,
    to: options.To = None,
    scheme: Annotated[
        Scheme | None, Option(case_sensitive=False, help="The tag scheme to write.")
    ] = None,
    drop: options.Drop = None,
    augment: Annotated[
        bool, Option("--augment", help="Add a copy with names swapped and hidden, to train on.")
    ] = False,
    hide: Annotated[float | None, Option(metavar="SHARE", help="For --augment: 0.3.")] = None,
    swap: Annotated[float | None, Option(metavar="SHARE", help="For --augment: 0.4.")] = None,
    seed: options.Seed = 0,
    reading: Reading,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write a file in another format or tag scheme."""
    job: Callable[..., Converted] = partial(convert, jobs=jobs, scheduler=scheduler)
    shares: dict[str, Any] = {k: v for k, v in (("hide", hide), ("swap", swap)) if v is not None}
    if augment and (jobs != 1 or scheduler):
        raise InputError("--augment runs in one process", "Leave out --jobs and --scheduler")
    if augment:
        from nermend.live.training import augment_file

        job = partial(augment_file, seed=seed, **shares)
    elif shares:
        raise InputError(f"--{min(shares)} is for --augment", "Add that, or leave it out")
    result = job(source, output, to=to, scheme=scheme, drop=options.split_commas(drop), **reading)
    note(result.notes)
    if as_json:
        say_json({**result.sizes, "output": output})
    else:
        say(f"Converted {describe_sizes(result.sizes)}.", f"Wrote {output}")
