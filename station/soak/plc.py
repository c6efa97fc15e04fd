"""A PLC with a bad cable and a careless program, which notes all that it sees."""

import socket
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from station.control.codes import Command
from station.control.machine import COMMAND_DEADLINE_S
from station.demo.plc import POLL_S, Registers, SimPlc, next_id, request_block
from station.plc.registers import STATION_BLOCK, Reg
from station.soak.plan import Trouble, Turn

PATIENCE_S = 10.0  # past the deadline, before an answer counts as lost
STRAYS = 50


@dataclass
class Exchange:
    """One request, as the PLC saw it. Times count from the reply to its write, by when it had been accepted."""

    request_id: int
    allowed_s: float
    answer: Registers | None = None
    accepted: bool = True
    others: list[Registers] = field(default_factory=list)  # reads that showed some other result, or half of one
    unanswered_s: float = 0.0  # when the last read that found no answer was sent
    answered_s: float = 0.0
    took_s: float = 0.0  # from before the write
    second_refused: bool | None = None  # None if no second request was sent
    afterwards: Registers = field(default_factory=dict)  # read again, after any acknowledgement
    acknowledged: bool = True


def result_block(registers: Registers) -> list[int]:
    return [registers[address] for address in range(Reg.RESULT_ID, STATION_BLOCK.stop)]


class WatchfulPlc(SimPlc):
    def __init__(self, port: int) -> None:
        super().__init__(port)
        self._address = "127.0.0.1", port

    def command(self, command: Command, recipe_id: int = 0) -> Exchange:
        exchange = Exchange(next_id(self.read()), COMMAND_DEADLINE_S)
        self.write(Reg.REQUEST_ID, request_block(exchange.request_id, command, recipe_id))
        self._await_answer(exchange, time.monotonic())
        self._finish(exchange)
        return exchange

    def cycle(
        self, turn: Turn, deadline_s: float, let_expose: Callable[[], object], on_answer: Callable[[], object]
    ) -> Exchange:
        """`let_expose` is called once a second request has been sent, and `on_answer` before anything else is done."""
        before, reconnect = self.read(), turn.troubles.get(Trouble.PLC_RECONNECT)
        allowed_s = deadline_s + COMMAND_DEADLINE_S * (before[Reg.ACTIVE_RECIPE] != turn.recipe_id)
        exchange = Exchange(next_id(before), allowed_s, acknowledged=turn.acknowledged)
        block = request_block(exchange.request_id, Command.RUN, turn.recipe_id, turn.serial)
        with ExitStack() as strays:
            if way := turn.troubles.get(Trouble.STRAY_CLIENTS):
                self._let_strays_in(strays, turn.rng().bytes(STRAYS) if way == "junk" else b"")
            if reconnect in ("mid_frame", "reply_lost"):
                self._write_and_vanish(block, whole=reconnect == "reply_lost")
            began_s = time.monotonic()
            self.write(Reg.REQUEST_ID, block)
            accepted_s = time.monotonic()
            if reconnect == "while_busy":
                self._reconnect(block)
            if command := turn.troubles.get(Trouble.BUSY_TRIGGER):
                block = self._trigger_again(exchange, Command[command.upper()])
                let_expose()
            self._await_answer(exchange, accepted_s)
            exchange.took_s = exchange.answered_s + accepted_s - began_s
            on_answer()
            if reconnect == "after_answer":
                self._reconnect(block)
            self._finish(exchange)
        return exchange

    def _await_answer(self, exchange: Exchange, accepted_s: float) -> None:
        while exchange.accepted and exchange.unanswered_s < exchange.allowed_s + PATIENCE_S:
            asked_s, registers = time.monotonic(), self.read()
            if registers[Reg.RESULT_ID] == exchange.request_id:
                exchange.answer, exchange.answered_s = registers, time.monotonic() - accepted_s
                return
            if any(result_block(registers)) and not exchange.others:
                exchange.others.append(registers)
            exchange.accepted = registers[Reg.ACCEPTED] == exchange.request_id
            exchange.unanswered_s = asked_s - accepted_s
            time.sleep(POLL_S)

    def _finish(self, exchange: Exchange) -> None:
        if exchange.acknowledged:
            self.write(Reg.ACKNOWLEDGE, [exchange.request_id])
        exchange.afterwards = self.read()

    def _trigger_again(self, exchange: Exchange, command: Command) -> list[int]:
        block = request_block(second_id := next_id(self.read()), command, serial="SECOND")
        self.write(Reg.REQUEST_ID, block)
        registers = self.read()
        exchange.second_refused = (registers[Reg.ACCEPTED], registers[Reg.REFUSED]) == (exchange.request_id, second_id)
        return block

    def _reconnect(self, block: list[int]) -> None:
        """As most PLCs do, it writes its whole block again."""
        self._client.close()
        self.write(Reg.REQUEST_ID, block)

    def _write_and_vanish(self, block: list[int], *, whole: bool) -> None:
        count = len(block)
        frame = struct.pack(f">3H2B2HB{count}H", 1, 0, 7 + 2 * count, 1, 16, Reg.REQUEST_ID, count, 2 * count, *block)
        self._client.close()
        with socket.create_connection(self._address) as doomed:
            doomed.sendall(frame if whole else frame[: len(frame) // 2])

    def _let_strays_in(self, strays: ExitStack, junk: bytes) -> None:
        for count in range(STRAYS):
            stray = strays.enter_context(socket.create_connection(self._address))
            with suppress(ConnectionError):
                stray.sendall(junk[:count])
