"""What the log says of the machine. Ordinary cycles have their records, and would only crowd it."""

import logging

from station.control.codes import Command
from station.control.messages import Alarm, Answer
from station.pipeline.result import Verdict

log = logging.getLogger(__name__)


def log_news(news: Answer | Alarm) -> None:
    """A listener. It runs under the machine's lock, so no handler of the log may wait."""
    if isinstance(news, Alarm):
        facts: dict[str, object] = {"event": "alarm", "code": int(news.code), "reason": news.code.word}
        log.error("Alarm %d, %s: %s", news.code, news.code.word, news.message, extra=facts)
        return
    request, result = news.request, news.result
    failed = result.verdict is Verdict.ERROR
    if failed or request.command != Command.RUN:
        command = Command(request.command).word if request.command in list(Command) else str(request.command)
        facts = {
            "event": "answer",
            "command": command,
            "who": "PLC" if request.from_plc else request.who,
            "request_id": request.request_id,
            "serial": request.serial,
            "recipe_id": news.recipe.id,
            "verdict": result.verdict.word,
            "reason": result.reason and result.reason.word,
        }
        level = logging.WARNING if failed else logging.INFO
        log.log(level, "Command %s: %s", command, result.message or result.verdict.word, extra=facts)
