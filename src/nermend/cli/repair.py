"""``nermend repair fit`` and ``nermend repair apply``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, running_tagger, say, say_json, say_table
from nermend.core import InputError
from nermend.core.display import counted, join_words
from nermend.formats import Reading
from nermend.formats.files import STANDARD_INPUT
from nermend.inputs.reading import PairedReading
from nermend.scoring import Align

if TYPE_CHECKING:
    from nermend.repair import Fit

_ANNOTATED = "Text annotated with these: a file or folder of ACE APF, brat or JSON."


@with_reading()
def fit_command(
    context: Context,
    gold: options.Gold,
    predictions: Annotated[
        list[str] | None,
        Argument(metavar="PRED", help="The tagger's output; or several, the best first."),
    ] = None,
    *,
    output: Annotated[str, options.output("DIR", "The repairer's folder.")],
    system: Annotated[
        str | None,
        Option(metavar="KIND", help="In place of PRED, train this system and store it too."),
    ] = None,
    tagger: Annotated[
        str | None,
        Option(
            "--tagger", metavar="TAGGER", help="In place of PRED, a tagger to run and question."
        ),
    ] = None,
    exact: options.Exact = False,
    cache: options.Cache = None,
    gazetteer: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Names, a line each, and any kind after a tab. May repeat."),
    ] = None,
    background: Annotated[
        str | None, Option(metavar="PATH", help="Related text without labels, for --tagger.")
    ] = None,
    vectors: options.Vectors = None,
    encoder: options.Evidence = None,
    recall: Annotated[
        float | None,
        Option(metavar="R", help="For redaction: cover this share of names' characters, as 0.98."),
    ] = None,
    preset: options.Preset = "best",
    epochs: options.Epochs = None,
    train: options.Train = None,
    relations: Annotated[str | None, Option(metavar="PATH", help=_ANNOTATED)] = None,
    events: Annotated[str | None, Option(metavar="PATH", help=_ANNOTATED)] = None,
    coreference: Annotated[str | None, Option(metavar="PATH", help=_ANNOTATED)] = None,
    language: options.Lang = None,
    per_document: options.PerDocument = False,
    sample: Annotated[
        bool, Option("--sample", help="Of a long text, use only the sample that report takes.")
    ] = False,
    reading: PairedReading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Learn a repairer from a tagger's output on labelled text, and measure its gain."""
    from nermend.repair.fitting import FitOptions, fit_files
    from nermend.taggers.system import Recipe

    fitting = FitOptions(language=language, per_document=per_document, recall=recall, seed=seed)
    with running_tagger(tagger, cache, gold, train, output) as progress:
        result = fit_files(
            gold,
            predictions or (),
            output,
            system=system,
            tagger=tagger,
            exact=exact,
            gazetteers=gazetteer or (),
            background=background,
            recipe=Recipe(vectors=vectors, encoder=encoder, preset=preset, epochs=epochs),
            train=train,
            annotations=(relations, events, coreference),
            sample=sample,
            options=fitting,
            pairing=reading,
            progress=progress,
        )
    note(result.notes)
    if as_json:
        say_json({**result.to_dict(), "repairer": output})
    else:
        words = None
        if result.suggested_encoder and STANDARD_INPUT not in context.obj:
            words = [*context.obj, "--encoder", result.suggested_encoder]
        elif not result.needs_tagger:
            words = ["tag", str(Path(output, "encoder")), "TEXT", "-o", "OUT"]
        show_fit(result, join_words(["nermend", *words]) if words else "")
        say(f"Saved in {output}")


@with_reading()
def apply_command(
    places: Annotated[
        list[str],
        Argument(
            metavar="[DIR] PRED",
            help="A folder from repair fit, and new output of the same taggers in the same order. "
            "A PRED alone gets the built-in repairer, which needs no labelled text.",
        ),
    ],
    *,
    output: Annotated[str, options.output("OUT", "PRED again, with repaired tags.")],
    changes: Annotated[
        str | None,
        Option(
            metavar="FILE", help="List each change and its evidence (.tsv, .csv, .json, .jsonl)."
        ),
    ] = None,
    text: Annotated[
        str | None, Option(metavar="FILE", help="The tokens, if PRED has only tags.")
    ] = None,
    min_confidence: Annotated[
        float,
        Option(metavar="P", help="Make only changes at least this likely to be right, 0 to 1."),
    ] = 0.0,
    keep: Annotated[
        list[str] | None,
        Option(metavar="TYPE|NAME", help="A type or name that must not change. May be repeated."),
    ] = None,
    add_only: Annotated[
        bool, Option("--add-only", help="Uncover no word that the tagger marked.")
    ] = False,
    per_document: options.PerDocument = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    to: options.To = None,
    drop: options.Drop = None,
    cache: options.Cache = None,
    reading: Reading,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Repair new output. Only its tags change."""
    from nermend.repair import repair_file
    from nermend.taggers.loading import holds_repairer, is_text_tagger
    from nermend.taggers.text import ONE_PROCESS

    if len(places) == 1 and holds_repairer(places[0]):
        raise InputError("there is a repairer, and no prediction", "Name the prediction after it")
    if places[1:] and os.path.isfile(places[0]):  # noqa: PTH113
        remedy = (
            "Name the repairer's folder first; pooling several predictions takes one, from nermend "
            "repair fit. With no repairer, give one prediction and no gold"
        )
        raise InputError("this is a file, and not a repairer", remedy, places[0])
    repairer, (predicted, *others) = (places[0], places[1:]) if places[1:] else (None, places)
    if (jobs != 1 or scheduler is not None) and is_text_tagger(repairer):
        note([ONE_PROCESS])
        jobs, scheduler = 1, None
    with running_tagger(repairer, cache, predicted, output, changes) as progress:
        result = repair_file(
            repairer,
            predicted,
            output,
            others=others,
            changes=changes,
            text=text,
            to=to,
            drop=options.split_commas(drop),
            align=align,
            scheme=scheme,
            min_confidence=min_confidence,
            keep=keep or (),
            add_only=add_only,
            per_document=per_document,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **reading,
        )
    note(result.notes)
    if as_json:
        say_json({**result.to_dict(), "output": output})
        return
    detail = ", ".join(f"{count:,} {kind}" for kind, count in result.by_kind.items())
    say(f"{counted(sum(result.by_kind.values()), 'change')}{f': {detail}' if detail else ''}.")
    if result.removed:
        counts = ", ".join(f"{count:,} {label}" for label, count in result.removed.items())
        say(f"Removed, as the gold has no such types: {counts}. --keep or --add-only spares them.")
    if result.held_back:
        say(f"{result.held_back:,} more held back by --min-confidence, --keep or --add-only.")
    say(f"Wrote {output}{f' and {changes}' if changes else ''}")


def show_fit(fit: "Fit", command: str) -> None:
    """``command`` acts on the fit's advice."""
    from nermend.repair.forecast import coverage_line, option_rows, stage_rows, type_rows

    if rows := type_rows(fit):
        say_table(rows, text_columns=(0, 2, 3))
        say("")
    if fit.beliefs:
        say_table(stage_rows(fit))
        say("")
    say(fit.verdict, coverage_line(fit))
    if fit.options:
        say("")
        say_table(option_rows(fit))
    if fit.advice:
        say("", fit.advice, *[f"  {command}"] * bool(command), "")
