"""The wizards' drafts and slow steps, on what the simulated cell holds up."""

import pytest

from calibration.lens_fit import fit_album
from drivers.sim.props import BOARD_CORNERS, SQUARE_MM, hold_up
from imaging.errors import InputError
from station.control.calibrator import Calibrator, CalibratorSettings
from station.hmi.panels.calibration.drafts import Desk, LensDraft, RobotDraft
from station.hmi.panels.calibration.lens import SIMULATED_BOARD
from station.hmi.panels.calibration.work import review_robot, sight_board
from station.pipeline.frames import Frame
from tests.station.cells import good_cell


def kept(draft, folder):
    desk = Desk(folder, "../安娜", type(draft))
    desk.save(draft)
    assert desk.folder.parent == folder / "calibrating"
    return desk.load()


def test_the_simulated_board_gives_the_simulated_lens_with_no_warning(tmp_path):
    cell, draft = good_cell(), LensDraft(target=SIMULATED_BOARD)
    assert (SIMULATED_BOARD.columns, SIMULATED_BOARD.rows, SIMULATED_BOARD.square_mm) == (*BOARD_CORNERS, SQUARE_MM)
    for turn in range(10):
        hold_up(cell, "board", turn)
        draft = sight_board(draft, str(turn), cell.posed(1.0))
    fit = fit_album(kept(draft, tmp_path).album)
    assert fit.warnings == [] and not any(view.dropped for view in fit.views)
    assert fit.lens.fx == pytest.approx(cell.optics.distance_mm / cell.optics.mm_per_px, rel=0.005)


def test_an_automatic_runs_points_are_reviewed_as_the_station_would_fit_them(tmp_path):
    cell, calibrator = good_cell(), Calibrator(CalibratorSettings(plane_mm=2, working_distance_mm=700))
    calibrator.begin(None)
    for turn in range(12):
        pendant = hold_up(cell, "mark", turn)
        calibrator.add_point(Frame(cell.posed(1.0), "SIM-0001", pendant))
    draft = RobotDraft.of(calibrator.progress.points, calibrator.progress.setup, None)
    reviewed, fitted = review_robot(kept(draft, tmp_path), None).calibration, calibrator.fit()
    assert reviewed.model_dump(exclude={"residuals"}) == fitted.model_dump(exclude={"residuals"})


def test_a_newer_draft_is_refused_and_can_be_discarded(tmp_path):
    desk = Desk(tmp_path, "anna", RobotDraft)
    desk.save(RobotDraft(plane_mm=1))
    (desk.folder / "draft.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer version"):
        desk.load()
    desk.clear()
    assert desk.load() == RobotDraft()
