"""Has Assist carry out each turn, at most once.

A harmless request may run early, at `respond`. If the turn then commits as something else, that is
undone first. So the home ends up as if only the committed words had been said.
"""

from dataclasses import dataclass

from edgeturn.errors import EdgeturnError
from edgeturn.integrations.assist import harmless
from edgeturn.integrations.assist.home import OWN_AGENT
from edgeturn.integrations.assist.link import Assist
from edgeturn.integrations.assist.server import AwayError, understood
from edgeturn.integrations.assist.session import CommandError
from edgeturn.limits import throttled_logger

MAX_SPEECH_CHARS = 5000
_RUN = "assist_pipeline/run"

log = throttled_logger(__name__)


@dataclass(frozen=True)
class Request:
    turn: int
    text: str
    intent: str | None = None  # if it is surely a known sentence
    slots: object = None

    def means_the_same(self, other: "Request") -> bool:
        return (self.turn, self.intent, self.slots) == (other.turn, other.intent, other.slots)


@dataclass(frozen=True)
class Answer:
    speech: str = ""
    has_failed: bool = False
    wants_more: bool = False


FAILED = Answer(has_failed=True)


@dataclass(frozen=True)
class _Early:
    request: Request
    answer: Answer
    before: harmless.States


class Errands:
    """Use it on one thread. Each method gets the connection of the moment at which the user spoke.

    So a request that has waited through an outage fails, and does not run late.
    """

    def __init__(self) -> None:
        self._early: _Early | None = None
        self._conversation_id: str | None = None
        self._was_asked = False

    def try_early(self, assist: Assist | None, request: Request) -> Answer | None:
        """None if it must wait."""
        if self._early and self._early.request.means_the_same(request):
            return self._early.answer
        if not (assist and request.intent):
            return None
        if self._was_asked and assist.pipeline.conversation_engine != OWN_AGENT:
            return None  # the agent that asked gets the answer, whatever it is
        try:
            before = harmless.states_at_stake(assist, request.text, request.intent)
        except EdgeturnError:  # nothing has run, and `finish` will report what is wrong
            return None
        if before is None:
            return None
        earlier = self._early.before if self._early else {}
        self.take_back(assist)
        before |= {entity: earlier[entity] for entity in earlier.keys() & before.keys()}
        self._early = _Early(request, self._run(assist, request.text), before)
        return self._early.answer

    def finish(self, assist: Assist | None, request: Request) -> Answer:
        if self._early and self._early.request.means_the_same(request):
            answer, self._early = self._early.answer, None
            return answer
        self.take_back(assist)
        return self._run(assist, request.text) if assist else FAILED

    def finish_if_harmless(self, assist: Assist | None, request: Request) -> Answer | None:
        if self.try_early(assist, request):
            return self.finish(assist, request)
        self.take_back(assist)
        return None

    def take_back(self, assist: Assist | None) -> None:
        early, self._early = self._early, None
        if early and assist:
            try:
                harmless.put_back(assist, early.before)
            except EdgeturnError as error:
                log.warning("what was done before the user went on was not undone: %s", error)

    def _run(self, assist: Assist, text: str) -> Answer:
        try:
            answer = self._converse(assist, text)
        except AwayError:  # the link logs it. It may have run, so it is not sent again
            answer = FAILED
        except EdgeturnError as error:
            log.warning("Assist failed: %s", error)
            answer = FAILED
        self._was_asked = answer.wants_more
        return answer

    def _converse(self, assist: Assist, text: str) -> Answer:
        event = assist.session.first_event(
            _RUN,
            lambda event: event["type"] in ("run-end", "intent-end", "error"),
            start_stage="intent",
            end_stage="intent",  # its own speech would come as MP3
            input={"text": text},
            pipeline=assist.pipeline.id,
            conversation_id=self._conversation_id,
            device_id=assist.device_id,
        )
        with understood():
            if event["type"] == "error":
                raise CommandError(_RUN, event["data"]["code"])
            output = event["data"]["intent_output"]
            self._conversation_id, response = output["conversation_id"], output["response"]
            return Answer(
                str(response["speech"].get("plain", {}).get("speech") or "")[:MAX_SPEECH_CHARS],
                has_failed=response["response_type"] == "error",
                wants_more=bool(output.get("continue_conversation")),
            )
