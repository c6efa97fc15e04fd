import asyncio
import os

import psutil
import pytest

from imaging.errors import InputError, StationError
from station.hmi import slow
from station.link.calls import BusyError
from tests.hmi import jobs
from tests.hmi.bench import until


def test_a_worker_is_reused_reports_progress_and_dies_when_cancelled(monkeypatch):
    async def use():
        worker = await slow.run_slow(os.getpid)
        with pytest.raises(InputError, match="a mistake"):
            await slow.run_slow(jobs.complain)
        assert await slow.run_slow(os.getpid) == worker != os.getpid()
        heard = asyncio.Queue()
        work = asyncio.create_task(slow.run_slow(jobs.linger, on_progress=lambda *news: heard.put_nowait(news)))
        assert await heard.get() == (0.5, "half")
        with monkeypatch.context() as patch, pytest.raises(BusyError):
            patch.setattr(slow, "_places", asyncio.Semaphore(0))
            await slow.run_slow(os.getpid)
        work.cancel()
        await asyncio.wait([work])
        until(lambda: not psutil.pid_exists(worker))
        with pytest.raises(StationError, match="ended early"):
            await slow.run_slow(os._exit, 9)

    asyncio.run(use())
