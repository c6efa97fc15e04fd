"""`station synthesize patches`."""

import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from imaging.clock import SYSTEM_CLOCK
from imaging.errors import InputError
from station.cli.dataset import Folders, OutOption, PartOption, UnlabelledOption, tell_notes
from station.cli.model_options import (
    Preset,
    Resume,
    Steps,
    Threads,
    load_samples,
    make_plan,
)
from station.cli.output import Format, FormatOption, tell
from station.cli.synthesize import Classes, Count, check_out, generators_of, synthesize, write_made

if TYPE_CHECKING:
    from models.synthesis.output import Made
    from models.synthesis.patches.maker import Maker

BLENDING_S = 0.05  # kept back from a GAN's training, for each image
LEAST_BLENDING_S = 30  # so that a short budget, or a GAN that overran it, still gives images
REPORT_EVERY_S = 15


@synthesize.command()
def patches(
    folders: Folders,
    out: OutOption,
    count: Count = 600,
    minutes: Annotated[
        float, typer.Option(min=0.01, max=100_000, help="How long it may take. Only a GAN uses all of it.")
    ] = 10,
    source: Annotated[
        Literal["warped", "gan"], typer.Option(help="Warped real patches alone, or pooled with a FastGAN's.")
    ] = "warped",
    classes: Classes = None,
    regions: Annotated[
        Path | None, typer.Option(help="A mask, white where defects may go; or a folder of them, named for classes.")
    ] = None,
    refine: Annotated[bool, typer.Option("--refine", help="Optimise each blend by content and boundary loss.")] = False,
    preset: Preset = "small",
    steps: Steps = None,
    backbone: Annotated[
        str | None, typer.Option(help='For the perceptual loss: a name in timm, a file of weights, or "untrained".')
    ] = None,
    part: PartOption = None,
    unlabelled: UnlabelledOption = "auto",
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Decides the held-out parts, and every image.")] = 0,
    threads: Threads = None,
    resume: Resume = False,
    form: FormatOption = Format.TABLE,
) -> None:
    """Blend real or generated defects into good images, and label them."""
    deadline_s = SYSTEM_CLOCK.now_s() + 60 * minutes
    check_out(out, folders)
    work = generators_of(out)
    if source != "gan" and (preset != "small" or steps or backbone or resume):
        raise InputError("--preset, --steps, --backbone and --resume are for training a GAN. Add --source gan.")
    plan = make_plan(work / "0.onnx", preset, minutes, steps, seed, threads, resume) if source == "gan" else None
    from models.synthesis.output import real_sources
    from models.synthesis.patches.maker import Maker
    from models.synthesis.patches.regions import key_regions
    from models.synthesis.patches.stock import Stock

    dataset = load_samples(folders, seed, part, unlabelled)
    real = real_sources(dataset)
    stock = Stock(real, classes or (), seed)
    maker = Maker(stock, key_regions(real, stock.labels, regions), refine)
    tell_notes(
        f"{label}: {len(stock.real[label])} real patches, from {len(stock.parts[label])} of the training parts."
        for label in stock.labels
    )
    if not stock.has_good:
        tell("No training image is good, so patches go into the free places of defective ones.")
    if plan:
        from models.synthesis.patches.gan.generate import generate_patches

        stock.generated = generate_patches(stock.real, plan, backbone, deadline_s - BLENDING_S * count, tell)
    deadline_s = float("inf") if steps else max(deadline_s, SYSTEM_CLOCK.now_s() + LEAST_BLENDING_S)
    write_made(made_images(maker, count, seed, deadline_s), out, "patches", form, dataset.labels, real, folders)
    if plan:
        shutil.rmtree(work, ignore_errors=True)


def made_images(maker: "Maker", count: int, seed: int, deadline_s: float) -> Iterator["Made"]:
    number, reported_s = 0, SYSTEM_CLOCK.now_s()
    for number, made in enumerate(islice(maker.images(seed), count), 1):
        yield made
        if (now_s := SYSTEM_CLOCK.now_s()) > deadline_s and number < count:
            tell(f"The time ran out after {number} of {count} images. Give more --minutes for more.")
            break
        if now_s - reported_s > REPORT_EVERY_S:
            tell(f"{number} of {count} images")
            reported_s = now_s
    defects = maker.tally.total() - maker.tally[""]
    tell(
        f"Blended {defects} defects and {maker.tally['']} defect-free patches; dropped {maker.vanished} that vanished."
    )
    missing = ", ".join(label for label in maker.stock.labels if not maker.tally[label])
    why = "Its patches vanish, or find no room. Check its labels and --regions, or add good images."
    if not defects:
        raise InputError(f"No defect of {missing} could be blended in. {why}")
    if missing and number >= len(maker.stock.labels):
        tell_notes([f"No defect of {missing} could be blended in. {why}"])
