import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from drivers.sim import plate as drawing
from drivers.sim.cell import plate_cell
from drivers.sim.plate import Plate, feed_plates
from imaging.surface.flaws import Hollow, Kind, Scratch

SIZE = (1824, 1216)


def around(cell, point_mm, reach_px):
    x, y = cell.optics.project(cell.truth.to_outer(point_mm)).round().astype(int)
    return cell.photograph()[y - reach_px : y + reach_px + 1, x - reach_px : x + reach_px + 1].astype(float)


@pytest.mark.parametrize("flaw", [Scratch((4, -5), 90, 5, 0.4, 0.3), Hollow(Kind.DENT, (4, -5), 0, 0.5, 0.28, 3.5)])
def test_a_flaw_is_dark_only_while_its_steep_wall_faces_an_opening_of_the_dome(flaw):
    cell = plate_cell(SIZE, 1)
    cell.part = Plate(cell.optics.aim._replace(rz_deg=0.0), flaws=(flaw,))
    darkest = {}
    for cell.stage_deg in (0, 90, 180, 270):
        patch = around(cell, flaw.centre, 12)
        darkest[cell.stage_deg] = patch.min() / np.median(patch)
    assert max(darkest[0], darkest[180]) < 0.65 and min(darkest[90], darkest[270]) > 0.8


def test_a_ring_light_shows_it_bright_at_every_angle():
    cell = replace(plate_cell(SIZE, 1), light_levels={"Ring": 1.0, "dome": 0.0})
    cell.part = Plate(cell.optics.aim, flaws=(Scratch((0, 0), 0, 5, 0.3, 0.28),))
    for cell.stage_deg in (0, 90):
        patch = around(cell, (0, 0), 12)
        assert patch.max() > 2 * np.median(patch)


@pytest.mark.parametrize("bore_mm", [9.97, 10.0, 10.11])
def test_the_bore_is_drawn_at_its_true_size(bore_mm):
    cell = plate_cell(SIZE, 2)
    cell.part = replace(cell.part, bore_mm=bore_mm, flaws=())
    patch = around(cell, drawing.BORE_AT, 85)
    middle = (np.median(patch[70:100, 70:100]) + np.median(patch[patch > 130])) / 2
    area_mm2 = np.count_nonzero(patch < middle) * cell.optics.mm_per_px**2
    assert 2 * np.sqrt(area_mm2 / np.pi) == pytest.approx(bore_mm, abs=0.01)


def test_the_feed_repeats_knows_its_faults_and_keeps_flaws_on_the_face():
    optics = plate_cell(SIZE).optics
    plates, again = (list(itertools.islice(feed_plates(optics, 5), 250)) for _ in range(2))
    assert plates == again and len({plate.place for plate in plates}) == 250
    assert Counter("+".join(plate.faults) for plate in plates) == {
        "": 160,
        **dict.fromkeys(("scratch", "dent", "pit"), 20),
        **dict.fromkeys(("bore", "width", "no_pin_hole"), 10),
    }
    for flaw in (flaw for plate in plates for flaw in plate.flaws):
        assert (np.abs(np.subtract(drawing.FACE, flaw.centre * 2)) >= flaw.reach).all()
