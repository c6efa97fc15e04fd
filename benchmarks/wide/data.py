"""Data sets, evaluation, synthesis and stored records, through Python and the command line."""

import io
from functools import partial
from itertools import islice

from benchmarks.datasets import precision_beside_peer
from benchmarks.wide.inputs import IMAGES, RECORDS, Inputs
from benchmarks.wide.models import CLASSIFIER
from benchmarks.wide.rows import Way, command_ms, row, typical_ms
from models.datasets import load_dataset
from models.synthesis.output import real_sources
from models.synthesis.patches.maker import Maker
from models.synthesis.patches.regions import key_regions
from models.synthesis.patches.stock import Stock
from models.synthesis.rendering import Look, render
from station.records.export import write_csv
from station.records.query import Filter
from station.records.reader import Records

JUDGED, MADE = 200, 20


@row("data sets", Way.PYTHON, f"load {IMAGES} images")
def load(inputs: Inputs) -> float:
    return typical_ms(partial(load_dataset, [inputs.dataset]))


@row("data sets", Way.COMMAND, f"dataset check of {IMAGES} images")
def check(inputs: Inputs) -> float:
    return command_ms("dataset", "check", inputs.dataset)


@row("evaluation", Way.PYTHON, f"AP of {JUDGED} images, 100 boxes each", "faster-coco-eval")
def precision(inputs: Inputs) -> tuple[float, float]:
    ours, peer = precision_beside_peer(JUDGED * inputs.times, inputs.seed)
    return typical_ms(ours), typical_ms(peer)


@row("evaluation", Way.COMMAND, f"evaluate the classifier on {IMAGES} images")
def evaluate(inputs: Inputs) -> float:
    return command_ms("evaluate", CLASSIFIER, inputs.dataset, "--split", "all", "--report", inputs.folder / "ap.html")


@row("synthesis", Way.PYTHON, f"blend patches into {MADE} images")
def blend(inputs: Inputs) -> float:
    real = real_sources(load_dataset([(inputs.usual or inputs).dataset]))
    stock = Stock(real, (), inputs.seed)
    maker = Maker(stock, key_regions(real, stock.labels, None))
    return typical_ms(lambda: list(islice(maker.images(inputs.seed), MADE * inputs.times)))


@row("synthesis", Way.PYTHON, f"render {MADE} images")
def draw(inputs: Inputs) -> float:
    return typical_ms(lambda: list(render(Look(), MADE * inputs.times, inputs.seed)))


@row("synthesis", Way.COMMAND, f"synthesize patches, {MADE} images")
def blend_files(inputs: Inputs) -> float:
    words = "--count", MADE * inputs.times, "--out", inputs.folder / "blended"
    return command_ms("synthesize", "patches", (inputs.usual or inputs).dataset, *words)


@row("synthesis", Way.COMMAND, f"synthesize render, {MADE} images")
def draw_files(inputs: Inputs) -> float:
    return command_ms("synthesize", "render", "--count", MADE * inputs.times, "--out", inputs.folder / "drawn")


@row("records", Way.PYTHON, f"a page of the errors among {RECORDS:,}")
def page(inputs: Inputs) -> float:
    with Records(inputs.records("records")) as records:
        return typical_ms(partial(records.page, Filter(verdicts=("error",))))


@row("records", Way.COMMAND, f"stats of {RECORDS:,}")
def stats(inputs: Inputs) -> float:
    return command_ms("stats", "--data", inputs.records("records"))


@row("export", Way.PYTHON, f"{RECORDS:,} records as CSV")
def export(inputs: Inputs) -> float:
    with Records(inputs.records("records")) as records:
        return typical_ms(lambda: write_csv((record.to_json() for record in records.each()), io.StringIO()))


@row("export", Way.COMMAND, f"{RECORDS:,} records as CSV")
def export_file(inputs: Inputs) -> float:
    return command_ms("export", "--data", inputs.records("records"), "--out", inputs.folder / "records.csv")
