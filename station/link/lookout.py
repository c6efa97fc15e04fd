"""Keeps what the HMI may ask about. A cycle pays only for noting it: pictures are cut when someone looks."""

import bisect
import copy

from imaging.pixels import Image
from recipes.schema import Recipe
from station.control.codes import Command
from station.control.library import Loaded
from station.control.machine import Machine
from station.control.messages import Alarm, Answer, Task
from station.control.scribe import Scribe
from station.link.focus import focus_of
from station.link.glimpse import BUCKETS_S, LARGE_PX, MOST_VIEWS, SMALL_PX, Cutout, Glimpse, Tallies
from station.pipeline.result import Result
from station.records.recorder import Recorder
from station.records.tape import Tape
from station.records.times import now_us

Sight = tuple[Recipe, dict[str, Image]]


class Lookout(Scribe):
    """A scribe that also holds on to the last cycle's first frame of each view."""

    def __init__(self, machine: Machine, recorder: Recorder) -> None:
        super().__init__(machine, recorder)
        self.alarm_time_us = 0
        self._tallies = Tallies()
        self._seen: tuple[Task, Sight] | None = None
        self._last: tuple[Answer, int, Sight | None] | None = None
        machine.listeners.append(self._note)

    def commit(self, task: Task, loaded: Loaded, result: Result, tape: Tape) -> None:
        super().commit(task, loaded, result, tape)
        frames: dict[str, Image] = {}
        for take in tape.takes:
            if take.frame is not None:
                frames.setdefault(take.view, tape.frames[take.frame])
        self._seen = task, (loaded.job.recipe, frames)

    def glimpse(self) -> Glimpse | None:
        if (last := self._last) is None:
            return None
        answer, time_us, sight = last
        row, recipe, views, close_up = answer.to_json(), None, {}, None
        if sight:
            recipe, frames = sight
            if (focus := focus_of(recipe, row)) and focus[0] in frames:
                close_up = focus[0], Cutout.of(frames[focus[0]], focus[1], SMALL_PX)
            names = sorted(frames, key=lambda view: not close_up or view != close_up[0])[:MOST_VIEWS]
            views = {v: Cutout.of(frames[v], None, LARGE_PX if v == names[0] else SMALL_PX) for v in names}
        return Glimpse(row, time_us, recipe, views, close_up)

    def tallies(self) -> Tallies:
        with self._machine.changed:
            return copy.deepcopy(self._tallies)

    def _note(self, news: Answer | Alarm) -> None:
        tallies = self._tallies
        if isinstance(news, Alarm):
            self.alarm_time_us = now_us()
            tallies.alarms[news.code.word] += 1
        elif news.request.command == Command.RUN:
            seen, self._seen, result = self._seen, None, news.result
            self._last = news, now_us(), seen[1] if seen and seen[0] is news.task else None
            reason, source = (code.word if code else "" for code in (result.reason, result.pose_source))
            tallies.cycles[news.recipe.id, result.verdict.word, reason, source] += 1
            tallies.buckets[BUCKETS_S[bisect.bisect_left(BUCKETS_S, news.cycle_ms / 1e3)]] += 1
            tallies.cycle_s += news.cycle_ms / 1e3
