"""What an engineer waits for in the recipe editor, less the browser: python -m benchmarks.editor"""

import tempfile
import time
import tomllib
from pathlib import Path

from drivers.sim.cell import feeding_cell
from imaging.files import read_image
from station.demo.lcm import write_recipe
from station.hmi.editor.document import put, rewritten
from station.hmi.editor.drafts import Drafts
from station.hmi.editor.trials import Subject, try_out, warm_up
from station.hmi.picture import tiles


def timed(step, work, *arguments):
    began_s = time.perf_counter()
    outcome = work(*arguments)
    print(f"{step:40}{1e3 * (time.perf_counter() - began_s):8.0f} ms")
    return outcome


def changed(draft, key, value):
    table = tomllib.loads(draft.text)
    put(table, key, value)
    return draft.saved(rewritten(draft.text, table))


def trial(step, draft):
    assert timed(step, try_out, Subject(draft.folder, draft.text, None), None).result["verdict"] == "pass"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        write_recipe(folder := Path(scratch) / "lcm", feeding_cell())
        pyramid = tiles.Pyramid(read_image(folder / "reference.png"))
        overview = timed("The overview", tiles.overview, pyramid.token)
        tile = timed("A tile at full size", tiles.tile, pyramid.token, 0, 7, 3)
        print(f"They have {len(overview.body) / 1e3:.0f} kB and {len(tile.body) / 1e3:.0f} kB.")

        text, files = (folder / "recipe.toml").read_text(), {"reference.png": folder / "reference.png"}
        draft = Drafts(Path(scratch) / "drafts").start("engineer", text, files)
        warm_up()
        trial("The first trial", draft)
        draft = timed("Saving a change", changed, draft, ("locate", "levels", 2, "min_score"), 0.75)
        trial("A trial after changing a score", draft)
        x, *rest = draft.table["locate"]["levels"][2]["box"]
        trial("A trial after moving the last level", changed(draft, ("locate", "levels", 2, "box"), [x - 2, *rest]))


if __name__ == "__main__":
    main()
