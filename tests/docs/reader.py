"""Someone who types a page's commands, and saves its files, from top to bottom."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.docs.pages import blocks, lines_of

STATION = Path(sys.executable).with_name("station")
# These would install packages, or run this very test.
NOT_RUN = {
    "make test",
    "python -m venv .venv",
    "python3 -m venv .venv",
    "source .venv/bin/activate",
    "pip install --constraint constraints.txt --editable .",
    r".venv\Scripts\pip install --constraint constraints.txt --editable .",
}
# Two ways to one command, which is typed once. Each needs the environment that the lines above make.
DEMO = {"make demo", r".venv\Scripts\station demo"}
SHORTENED = {
    "station demo": "station demo --cycles 2 --modbus-port 0 --http-port 0",
    "--minutes 15": "--steps 2 --backbone untrained --threads 1",
}


class Reader(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.station, self.port = folder, None, None
        self.typed = []  # each line, and what it printed

    def follow(self, page):
        for block in blocks(page):
            match block.info.split():
                case ["sh"]:
                    for line in lines_of(block):
                        self.type(line)
                case ["python"]:
                    self.typed.append(("python", self.run([sys.executable, "-c", block.content])))
                case [_, name] if name.startswith("file="):  # with any free ports
                    text = re.sub(r"(?m)^port = \d+", "port = 0", block.content)
                    (self.folder / name.removeprefix("file=")).write_text(text, encoding="utf-8")
                case ["text"]:
                    heading = block.content.splitlines()[0].split()
                    assert heading in [line.split() for _, shown in self.typed for line in shown.splitlines()]
                case _:
                    raise AssertionError(f"What should a reader do with this block?\n{block.content}")

    def type(self, line):
        line = "station demo" if line in DEMO else line
        if line in NOT_RUN or (line == "station demo" and self.printed(line)):
            return
        short = line
        for long, quick in SHORTENED.items():
            short = short.replace(long, quick)
        match shlex.split(short):
            case ["cd", name]:
                self.folder, shown = self.folder / name, ""
            case ["station", "run", *words]:
                shown = self.start(words)
            case ["station", *words]:
                shown = self.run([STATION, *words])
            case ["mbpoll", *words]:
                shown = self.run(["mbpoll", *(self.port if word == "5020" else word for word in words)])
                if words[words.index("-r") + 1] == "0":  # a request: wait for its row, as a person would
                    shown = next(row for row in self.station.stdout if row.split()[0] == words[-2])
            case _:
                raise AssertionError(f"{line} is neither run nor listed in NOT_RUN.")
        self.typed.append((line, shown))

    def printed(self, start):
        return [shown for line, shown in self.typed if line.startswith(start)]

    def run(self, words):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{words}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start(self, words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.station = self.enter_context(
            subprocess.Popen([STATION, "run", *words], cwd=self.folder, text=True, **pipes)
        )
        self.callback(self.station.kill)
        said = ""
        for line in self.station.stderr:
            said += line
            if "http://" in line:
                self.port = re.search(r"Modbus TCP on 127.0.0.1:(\d+)", said)[1]
                return said
        raise AssertionError(said)

    def stop(self):
        self.station.send_signal(signal.SIGTERM)
        return self.station.wait(60)
