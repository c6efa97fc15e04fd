"""What a soak came to, as rows."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from station.pipeline.result import PoseSource, Verdict
from station.plc.monitor import reason_word
from station.plc.registers import Reg
from station.soak.judge import Breach, Evidence, Promise
from station.soak.plan import ROUND, Trouble, Turn
from station.soak.vitals import WARM_UP, Finding, Vitals

Row = dict[str, Any]
_IN_THE_CELL = (Trouble.CAMERA_LOSS, Trouble.SILENT_LIGHT, Trouble.STALLED_STAGE, Trouble.FULL_DISK, Trouble.CLOCK_STEP)


@dataclass
class Report:
    vitals: Vitals = field(default_factory=Vitals)
    cycles: int = 0
    breaches: Counter[Promise] = field(default_factory=Counter)
    _verdicts: dict[Trouble | None, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _worst: dict[int, tuple[float, float]] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    @property
    def warm(self) -> bool:
        return self.cycles > WARM_UP

    @property
    def kept(self) -> bool:
        return all(finding.kept is not False for finding in self._findings())

    def cycle(self, evidence: Evidence) -> Row:
        turn, truth, answer, error = evidence.turn, evidence.truth, evidence.exchange.answer or {}, evidence.error
        met = {kind: way for kind, way in turn.troubles.items() if kind in truth.struck or kind not in _IN_THE_CELL}
        verdict = Verdict(answer[Reg.VERDICT]).word if answer else "no_answer"
        source = PoseSource(answer[Reg.POSE_SOURCE]).word if error else None
        ms, cycle_ms = next((record.result["ms"] for record in evidence.records), None), 1e3 * evidence.exchange.took_s
        self.cycles += 1
        for trouble in met or (None,):
            self._verdicts[trouble][verdict] += 1
        if error:
            worst = self._worst.get(turn.recipe_id, error)
            self._worst[turn.recipe_id] = max(worst[0], error[0]), max(worst[1], error[1])
        self._counts.update(
            bad=bool(truth.flaws or not truth.pose),
            false_rejects=verdict == "fail" and not truth.flaws,
            records=len(evidence.records),
            poses=bool(error),
        )
        if self.warm and ms and source == "direct" and not turn.troubles:
            self.vitals.times_ms[f"frame_to_result_{turn.recipe_id}"].append(ms)
            self.vitals.times_ms[f"request_to_answer_{turn.recipe_id}"].append(cycle_ms)
        return {
            "kind": "cycle",
            "cycle": turn.number,
            "recipe_id": turn.recipe_id,
            "troubles": met,
            "flaws": truth.flaws,
            "verdict": verdict,
            "reason": reason_word(answer.get(Reg.REASON, 0)),
            "pose_source": source,
            "error_mm": error and round(error[0], 4),
            "error_deg": error and round(error[1], 3),
            "ms": ms,
            "cycle_ms": round(cycle_ms, 3),
        }

    def breach(self, turn: Turn, breach: Breach, first: int) -> Row:
        """It is repeated from the start of its round, or of the run, as the cycles just before may have had a part."""
        self.breaches[breach[0]] += 1
        start = max(first, turn.number - (turn.number - 1) % ROUND)
        return {
            "kind": "breach",
            "cycle": turn.number,
            "promise": breach[0],
            "troubles": turn.troubles,
            "message": breach[1],
            "repeat": f"station soak --seed {turn.seed} --first {start} --cycles {turn.number - start + 1}",
        }

    def troubles(self) -> Iterator[Row]:
        for trouble in (*Trouble, None):
            verdicts = self._verdicts[trouble]
            counts = {verdict.word: verdicts[verdict.word] for verdict in Verdict if verdict is not Verdict.DONE}
            yield {"kind": "trouble", "trouble": trouble or "none", "cycles": verdicts.total(), **counts}

    def promises(self) -> Iterator[Row]:
        for finding in self._findings():
            yield {"kind": "promise", **finding._asdict()}

    def _findings(self) -> Iterator[Finding]:
        counts = self._counts
        worst = "; ".join(f"recipe {n}: {mm:.3f} mm, {deg:.2f}°" for n, (mm, deg) in sorted(self._worst.items()))
        figures = {
            Promise.NO_WRONG_POSE: f"{counts['poses']} poses" + f"; worst of {worst}" * bool(worst),
            Promise.NO_FALSE_PASS: f"{counts['bad']} bad or missing parts; {counts['false_rejects']} false rejects",
            Promise.NONE_LOST: f"{self.cycles} cycles, {counts['records']} records",
        }
        for promise in Promise:
            broken = f"{count} breaches" if (count := self.breaches[promise]) else ""
            yield Finding(promise, not count, "; ".join(filter(None, [broken, figures.get(promise)])))
        yield from self.vitals.findings()
