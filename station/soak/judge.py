"""Whether one cycle kept the station's promises. It has only what the PLC read, the records, and the truth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from station.control.codes import DeviceFault, State, StationFault
from station.demo import lcm, plate
from station.demo.plc import Registers, pose_at
from station.demo.show import pose_error
from station.pipeline.result import Code, Reason, Verdict
from station.plc.monitor import reason_word
from station.plc.registers import Reg
from station.records.record import Record
from station.soak.floor import Truth
from station.soak.plan import Trouble, Turn
from station.soak.plc import Exchange, result_block

TOLERANCE_DEG = 0.5
REPLY_S = 2.0  # that a read which was sent in time may take


class Promise(StrEnum):
    NO_WRONG_POSE = "no_wrong_pose"
    NO_FALSE_PASS = "no_false_pass"
    NONE_LOST = "none_lost"
    NONE_DOUBLED = "none_doubled"
    NONE_STALE = "none_stale"
    NONE_LATE = "none_late"
    LINE_RUNS = "line_runs"


Breach = tuple[Promise, str]


@dataclass(frozen=True)
class Evidence:
    turn: Turn
    exchange: Exchange
    truth: Truth
    at_answer: Sequence[Record]  # the new records, when the PLC first saw the answer
    records: Sequence[Record]  # and once everything was written

    @property
    def error(self) -> tuple[float, float] | None:
        """Of the pose, in mm and degrees."""
        answer = self.exchange.answer
        return pose_error(pose_at(answer), self.truth.pose) if answer and answer[Reg.POSE_SOURCE] else None


def judge_cycle(evidence: Evidence) -> Iterator[Breach]:
    yield from judge_handshake(evidence.exchange)
    if answer := evidence.exchange.answer:
        for judge in (_pose, _verdict, _records):
            yield from judge(evidence, answer)


def judge_command(exchange: Exchange, verdict: Verdict = Verdict.DONE) -> Iterator[Breach]:
    yield from judge_handshake(exchange)
    if (answer := exchange.answer) and answer[Reg.VERDICT] != verdict:
        yield Promise.LINE_RUNS, f"Request {exchange.request_id}, a command, got {_said(answer)}."


def judge_handshake(exchange: Exchange) -> Iterator[Breach]:
    name, answer, afterwards = f"Request {exchange.request_id}", exchange.answer, exchange.afterwards
    if not answer:
        yield Promise.NONE_LOST, f"{name} was {'never answered' if exchange.accepted else 'not accepted'}."
    if exchange.unanswered_s > exchange.allowed_s or exchange.answered_s > exchange.allowed_s + REPLY_S:
        took_s = max(exchange.unanswered_s, exchange.answered_s)
        yield Promise.NONE_LATE, f"{name} took {took_s:.3f} s, and had {exchange.allowed_s:g} s."
    for other in exchange.others:
        yield Promise.NONE_STALE, f"{name} had been written, and the result block still showed {result_block(other)}."
    if exchange.second_refused is False:
        yield Promise.NONE_DOUBLED, f"{name} was still running, and another was not refused."
    if answer and afterwards[Reg.STATE] == State.BUSY:
        yield Promise.NONE_DOUBLED, f"{name} had been answered, and the station was busy again."
    if answer and exchange.acknowledged and any(result_block(afterwards)):
        yield Promise.NONE_STALE, f"{name} had been acknowledged, and the result block was not zeroed."
    if answer and not exchange.acknowledged and afterwards[Reg.RESULT_ID] != exchange.request_id:
        yield Promise.NONE_LOST, f"{name} had not been acknowledged, and its result was gone."


def _pose(evidence: Evidence, answer: Registers) -> Iterator[Breach]:
    tolerance_mm = plate.TOLERANCE_MM if evidence.turn.of_plate else lcm.TOLERANCE_MM
    posed = answer[Reg.VERDICT] in (Verdict.PASS, Verdict.FAIL)
    if posed != bool(answer[Reg.POSE_SOURCE]) or posed != any(pose_at(answer)):
        yield Promise.NO_WRONG_POSE, f"It got {_said(answer)}, with the pose registers at {pose_at(answer)}."
    elif (error := evidence.error) and not evidence.truth.pose:
        yield Promise.NO_WRONG_POSE, "It got a pose, with nothing there to pick."
    elif error and (error[0] > tolerance_mm or error[1] > TOLERANCE_DEG):
        yield Promise.NO_WRONG_POSE, f"The pose is {error[0]:.3f} mm and {error[1]:.2f}° off."


def _verdict(evidence: Evidence, answer: Registers) -> Iterator[Breach]:
    turn, truth, verdict = evidence.turn, evidence.truth, answer[Reg.VERDICT]
    struck = {trouble: turn.troubles[trouble] for trouble in truth.struck}
    faults = {f"{trouble} ({way})": codes for trouble, way in struck.items() if (codes := _reasons(trouble, way))}
    # A module may be located truly in the dark, as under any bad light. A plate cannot be inspected in it.
    dim = not turn.of_plate and (struck.get(Trouble.SILENT_LIGHT) == "dark" or Trouble.BAD_LIGHT in turn.troubles)
    if not turn.of_plate:
        faults.pop(f"{Trouble.SILENT_LIGHT} (dark)", None)
    if verdict == Verdict.PASS and (why := [*faults, *truth.flaws, *["no part"] * (not truth.pose)]):
        yield Promise.NO_FALSE_PASS, f"It passed in spite of: {', '.join(why)}."
    elif faults and not any(answer[Reg.REASON] in codes for codes in faults.values()):
        yield Promise.LINE_RUNS, f"It got {_said(answer)}, which does not name {' or '.join(faults)}."
    elif not faults and (verdict == Verdict.ERROR or (verdict == Verdict.NOT_LOCATED and truth.pose and not dim)):
        yield Promise.LINE_RUNS, f"It got {_said(answer)}, with no fault to explain that."
    if verdict != Verdict.ERROR and answer[Reg.ACTIVE_RECIPE] != turn.recipe_id:
        yield Promise.NONE_STALE, f"It asked for recipe {turn.recipe_id}, and ran on {answer[Reg.ACTIVE_RECIPE]}."
    if verdict != Verdict.ERROR and not truth.views:
        yield Promise.NONE_STALE, f"It got {_said(answer)}, and no frame was taken."
    if truth.views > (len(plate.STAGE_DEG) if turn.of_plate else 1):
        yield Promise.NONE_DOUBLED, f"It was photographed {truth.views} times."


def _records(evidence: Evidence, answer: Registers) -> Iterator[Breach]:
    asked = evidence.turn.serial, evidence.exchange.request_id
    own = [record for record in evidence.records if (record.serial, record.request_id) == asked]
    if len(evidence.records) > len(own[:1]):
        yield Promise.NONE_DOUBLED, f"It left the records {[record.id for record in evidence.records]}."
    if answer[Reg.VERDICT] != Verdict.ERROR and not (own and evidence.at_answer):
        yield Promise.NONE_LOST, f"It got {_said(answer)} {'before its record' if own else 'and has no record'}."
    if answer[Reg.VERDICT] == Verdict.ERROR and not own and Trouble.FULL_DISK not in evidence.truth.struck:
        yield Promise.NONE_LOST, f"It got {_said(answer)} and has no record, though the disk had room."
    for record in own[:1]:
        result = record.result
        noted = result["x_mm"] or 0.0, result["y_mm"] or 0.0, result["rz_deg"] or 0.0
        words = Verdict(answer[Reg.VERDICT]).word, reason_word(answer[Reg.REASON])
        if (result["verdict"], result["reason"]) != words or math.dist(noted, pose_at(answer)) > 0.002:
            held = f"{result['verdict']} ({result['reason']}) at {noted}"
            yield Promise.NONE_STALE, f"It got {_said(answer)} at {pose_at(answer)}. Record {record.id} has {held}."


def _reasons(trouble: Trouble, way: str) -> tuple[Code, ...]:
    """How the station may name a fault that must stop a pass. There is none for a fault that need not."""
    match trouble, way:
        case Trouble.CAMERA_LOSS, "hung":
            return (StationFault.WORKER_HUNG,)
        case Trouble.CAMERA_LOSS, _:
            return (DeviceFault[f"CAMERA_{way.upper()}"],)
        case Trouble.SILENT_LIGHT, "no_reply":
            return (DeviceFault["LIGHT_SILENT"],)
        case Trouble.SILENT_LIGHT, _:
            return tuple(reason for reason in Reason if reason < Reason.DEFECT)  # any that does not blame the part
        case Trouble.STALLED_STAGE, "reported":
            return (DeviceFault["STAGE_STALLED"],)
        case Trouble.STALLED_STAGE, _:
            return (Reason.VIEW_NOT_LOCATED,)
        case Trouble.FULL_DISK, "at_request" | "at_record":
            return (StationFault.STORAGE_FAILED,)
    return ()


def _said(answer: Registers) -> str:
    reason = reason_word(answer[Reg.REASON])
    return f"verdict {answer[Reg.VERDICT]}" + (f" ({reason})" if reason else "")
