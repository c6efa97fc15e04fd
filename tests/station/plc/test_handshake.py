"""Each rule of the handshake in docs/plc.md."""

import pytest

from imaging.errors import InputError
from station.control.codes import Cause, Command, State, StationFault
from station.control.journal import log_news
from station.control.messages import ActiveRecipe, Request, done
from station.pipeline.result import Reason, Result, Verdict
from station.plc.registers import serial_registers
from tests.station.plc.bench import DEADLINE_S, Bench, block, located, pose_words


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as bench:
        yield bench


def test_a_result_fills_the_documented_registers(bench):
    bench.write(0, 7, 1)
    task = bench.take()
    bench.clock.sleep(0.25)
    bench.machine.finish(task, located())
    registers = bench.read()
    assert [registers[a] for a in range(101, 120)] == [1, 1, 1, 7, 0, 2, *[0] * 13]
    assert block(registers) == [
        *(7, 1, 0, 2, 0x0001, 0xE240, 0xFFFE, 0x1DC0, 0xFFFE, 0x9E7C, 9876, 0, 250, 0),
        *(0x42F6, 0xE979, 0xC2F6, 0xE979, 0xC2B5, 0x0000),
    ]


def test_low_word_first_applies_in_both_directions(tmp_path):
    with Bench(tmp_path, word_order="low_first") as bench:
        bench.write(24, 0xE240, 0x0001, 0x1DC0, 0xFFFE, 500, 0, 1)
        bench.write(0, 1, 1)
        task = bench.take()
        bench.machine.finish(task, located())
        registers = bench.read()
    assert task.request.robot_pose == (123.456, -123.456, 0.5)
    assert [registers[a] for a in (124, 125, 134, 135)] == [0xE240, 0x0001, 0xE979, 0x42F6]


def test_a_request_is_latched_and_a_rewritten_block_does_nothing(bench):
    bench.write(8, *serial_registers("SN47\0old"))
    bench.write(0, 5, 1, 3)
    bench.write(0, 5, 4, 9, 0, 0, 0, 0, 0, *serial_registers("other"))
    request = bench.take().request
    assert (request.command, request.recipe_id, request.serial, request.robot_pose) == (1, 3, "SN47", None)
    assert (bench.read()[101], bench.read()[107]) == (State.BUSY, 0)


def test_an_id_starts_nothing_again_after_a_zero_or_a_restart(tmp_path):
    with Bench(tmp_path) as bench:
        bench.run(9)
        bench.write(0, 0)
        bench.write(0, 9)
        assert bench.take() is None
    with Bench(tmp_path) as bench:
        bench.write(0, 9, 1)
        registers = bench.read()
        assert (registers[101], registers[104], any(block(registers)), bench.take()) == (State.READY, 9, False, None)


def test_the_id_is_on_disk_before_the_worker_goes_on(bench, tmp_path):
    bench.write(0, 4711, 1)
    bench.take().request.await_stored()
    assert "seen = 4711" in (tmp_path / "requests.toml").read_text()


def test_stored_ids_of_this_format_open_and_a_newer_format_is_refused(tmp_path):
    (tmp_path / "requests.toml").write_text("format = 1\nseen = 3\naccepted = 2\nrefused = 3\n")
    with Bench(tmp_path) as bench:
        assert (bench.read()[104], bench.read()[107]) == (2, 3)
    (tmp_path / "requests.toml").write_text("format = 2\n")
    with pytest.raises(InputError, match="newer version"):
        Bench(tmp_path)


def test_a_refused_request_never_runs_later(tmp_path):
    with Bench(tmp_path, started=False) as bench:
        bench.write(0, 1, Command.HALT)
        assert (bench.read()[101], bench.read()[107]) == (State.STARTING, 1)
        bench.start()
        bench.write(0, 1, 1)
        assert bench.take() is None
        bench.write(0, 2, 1)
        bench.write(0, 3, 1)
        bench.machine.finish(bench.take(), located())
        bench.write(0, 3, 1)
        assert ([bench.read()[a] for a in (104, 107, 120)], bench.take()) == ([2, 3, 2], None)
    with Bench(tmp_path) as bench:
        bench.write(0, 3, 1)
        assert bench.take() is None


def test_a_reused_id_finds_nothing_of_its_earlier_use(bench):
    bench.run(1)
    bench.machine.submit(Request(Command.RUN))
    bench.write(0, 2)
    bench.write(0, 1)
    assert [bench.read()[a] for a in (104, 107, 120)] == [0, 1, 0]


def test_acceptance_and_the_right_acknowledgement_zero_the_block(bench):
    bench.run(1)
    bench.write(3, 2)
    assert bench.read()[120] == 1
    bench.write(0, 2)
    assert not any(block(bench.read())) and not bench.read()[106] & 2
    bench.machine.finish(bench.take(), located())
    bench.write(3, 2)  # unchanged
    assert bench.read()[120] == 2
    bench.write(3, 0)
    bench.write(3, 2)
    assert not any(block(bench.read()))


def test_halt_is_taken_while_busy_and_the_late_result_is_dropped(bench):
    heard = []
    bench.machine.listeners.append(heard.append)
    bench.write(0, 1, 1)
    task = bench.take()
    bench.write(0, 2, Command.HALT)
    bench.machine.finish(task, located())
    assert [bench.read()[a] for a in (101, 120, 121, 123)] == [State.HALTED, 2, Verdict.DONE, 0]
    assert [(a.request.request_id, a.result.reason) for a in heard] == [(1, Cause.HALTED), (2, None)]
    bench.write(0, 3, 1)
    assert [bench.read()[a] for a in (101, 120, 121, 122)] == [State.HALTED, 3, Verdict.ERROR, Cause.HALTED]
    assert bench.run(4, done(), Command.START)[101] == State.READY
    assert bench.run(5)[121] == Verdict.PASS


def test_a_hung_worker_is_answered_for_and_stops_the_heartbeat(bench):
    bench.write(0, 1, 1)
    task = bench.take()
    bench.clock.sleep(DEADLINE_S - 0.5)
    beat = bench.read()[100]
    assert beat >= 2 * (DEADLINE_S - 0.5)
    bench.clock.sleep(0.5)
    hung = StationFault.WORKER_HUNG
    assert [bench.read()[a] for a in (101, 105, 120, 121, 122)] == [State.ERROR, hung, 1, Verdict.ERROR, hung]
    bench.write(0, 2, Command.RESET)
    bench.clock.sleep(100)
    assert [bench.read()[a] for a in (100, 101, 120, 121)] == [beat, State.ERROR, 2, Verdict.ERROR]
    bench.machine.finish(task, located())
    bench.clock.sleep(1)
    assert bench.read()[100] > beat and not any(pose_words(bench.read()))
    assert bench.run(3, done(), Command.RESET)[101] == State.READY


@pytest.mark.parametrize("verdict", Verdict)
def test_only_a_pass_or_a_fail_carries_a_pose(bench, verdict):
    assert any(pose_words(bench.run(1, located(verdict=verdict)))) == (verdict in (Verdict.PASS, Verdict.FAIL))


@pytest.mark.parametrize("x_mm", [3e6, float("nan")])
def test_a_pose_that_does_not_fit_is_an_error(bench, x_mm):
    registers = bench.run(1, located(x_mm))
    assert (registers[121], registers[122], any(pose_words(registers))) == (4, Cause.POSE_OUT_OF_RANGE, False)


def change_recipe(bench):
    bench.machine.submit(Request(Command.SELECT, recipe_id=2))
    bench.machine.activate(bench.take(), ActiveRecipe(2, 1, DEADLINE_S))


@pytest.mark.parametrize(
    "event",
    [
        lambda bench: bench.clock.sleep(0.1),
        lambda bench: bench.machine.submit(Request(Command.HALT)),
        lambda bench: bench.machine.fault(StationFault.PLC_SILENT, ""),
        lambda bench: bench.machine.close(),
        change_recipe,
    ],
)
def test_a_pose_expires(bench, event):
    bench.run(1)
    bench.clock.sleep(9.95)
    assert bench.read()[121] == Verdict.PASS
    event(bench)
    registers = bench.read()
    assert (block(registers)[:3], any(pose_words(registers))) == ([1, Verdict.ERROR, Cause.EXPIRED], False)


def test_a_result_with_no_pose_does_not_expire(bench):
    bench.run(1, Result(Verdict.NOT_LOCATED, Reason.ABSENT))
    bench.clock.sleep(100)
    assert block(bench.read())[:3] == [1, 3, 1]


@pytest.mark.parametrize("command", [0, 10, 65535])
def test_an_unknown_command_leaves_the_station_ready(bench, command):
    bench.write(0, 1, command)
    assert [bench.read()[a] for a in (101, 120, 121, 122)] == [State.READY, 1, 4, Cause.UNKNOWN_COMMAND]


def test_another_way_in_leaves_the_result_block_alone(bench):
    before = block(bench.run(1))
    assert bench.machine.submit(Request(Command.RUN))
    bench.machine.finish(bench.take(), located(1, 2, 3))
    assert block(bench.read()) == before


def test_the_first_cause_stays_and_a_reset_does_not_undo_a_halt(bench):
    bench.write(0, 1, Command.HALT)
    bench.machine.fault(StationFault.PLC_SILENT, "")
    bench.machine.fault(StationFault.INTERNAL_ERROR, "")
    bench.write(0, 2, Command.START)
    assert [bench.read()[a] for a in (101, 105, 122)] == [State.ERROR, StationFault.PLC_SILENT, Cause.ALARM_ACTIVE]
    registers = bench.run(3, done(), Command.RESET)
    assert (registers[101], registers[105]) == (State.HALTED, 0)


def test_a_camera_that_moved_raises_an_alarm(bench):
    registers = bench.run(1, Result(Verdict.ERROR, Reason.CAMERA_MOVED))
    assert (registers[101], registers[105]) == (State.ERROR, Reason.CAMERA_MOVED)


def test_the_plc_heartbeat_is_watched_from_the_first_write(tmp_path):
    with Bench(tmp_path, heartbeat_timeout_s=2) as bench:
        for seconds, beat, alarm in [(60, 0, 0), (1.5, 1, 0), (1.5, 1, 0), (1.5, 2, StationFault.PLC_SILENT)]:
            bench.clock.sleep(seconds)
            bench.handshake.watch_plc()
            assert bench.read()[105] == alarm
            bench.write(4, beat)


def test_a_new_revision_does_not_put_a_cycles_deadline_off(bench):
    bench.write(0, 1, 1)
    task = bench.take()
    bench.clock.sleep(DEADLINE_S - 1)
    bench.machine.activate(task, ActiveRecipe(1, 2, DEADLINE_S))
    bench.clock.sleep(1)
    assert (bench.read()[120], bench.read()[122], bench.machine.hung) == (1, StationFault.WORKER_HUNG, True)


def test_a_listener_that_fails_costs_nobody_their_answer(bench, caplog):
    heard = []
    bench.machine.listeners += [lambda _: 1 / 0, heard.append]
    assert (bench.run(1)[121], len(heard), caplog.messages) == (1, 1, ["A listener failed."])


def test_the_log_hears_of_alarms_commands_and_errors_but_not_of_good_cycles(bench, caplog):
    with caplog.at_level("INFO", "station"):
        bench.machine.listeners.append(log_news)
        bench.run(1)
        bench.write(0, 2, 99)
        bench.write(0, 3, 4)
        bench.machine.fault(StationFault.PLC_SILENT, "Silence.")
    assert [(line.levelname, line.event, line.reason) for line in caplog.records] == [
        ("WARNING", "answer", "unknown_command"),
        ("INFO", "answer", None),
        ("ERROR", "alarm", "plc_silent"),
    ]
