"""``nermend demo``: the report on a built-in sample."""

from typing import Annotated

from nermend.cli import options
from nermend.cli.report import show_report
from nermend.cli.terminal import say, say_json, showing_progress


def demo_command(
    output: Annotated[
        str, options.output("DIR", "For the page and the sample's files.")
    ] = "nermend-demo",
    as_json: options.Json = False,
) -> None:
    """Run the report on a built-in sample, offline."""
    from nermend.demo import run_demo

    with showing_progress() as progress:
        report = run_demo(output, progress=progress)
    if as_json:
        say_json(report.to_dict())
    else:
        say("An HMM, trained and run on invented, model-labelled news:", "")
        show_report(report)
