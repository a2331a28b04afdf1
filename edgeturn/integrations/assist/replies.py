"""Plays the satellite's replies, and keeps an ear open during and after them."""

from dataclasses import dataclass

from edgeturn.controls import Abort, Listen, Speaking, Spoken
from edgeturn.integrations.assist.speech import MAX_SPEECH_S
from edgeturn.service.adapter import Host
from edgeturn.service.loudspeaker import Player
from edgeturn.service.sound import Sound
from edgeturn.turns.machine import Phase

_DEAF_S = 0.5  # at a reply's start, lest the tail of earlier speech be taken for an answer
_USER_HAS_THE_FLOOR = Phase.USER_SPEAKING, Phase.PAUSED


@dataclass
class Reply:
    sound: Sound
    turn: int | None = None  # that it answers
    text: str = ""  # none for a tone
    wants_answer: bool = False
    expect: tuple[str, ...] = ()
    began_s: float | None = None  # on the engine's clock
    has_listened: bool = False


class Replies:
    """Use it on the engine's thread, and call `follow` whenever something may have happened."""

    def __init__(self, service: Host, player: Player) -> None:
        self.current: Reply | None = None
        self.is_overhearing = False  # the `listen` in force is ours, and asks for nothing
        self._service, self._player = service, player
        self._is_listening = False  # ours, until the reply ends

    def say(self, reply: Reply) -> None:
        self.drop()
        self.current = reply
        reply.sound.is_paused = self._service.engine.status.phase in _USER_HAS_THE_FLOOR
        self._player.play(reply.sound)

    def drop(self) -> None:
        reply, self.current = self.current, None
        if reply:
            reply.sound.drop()
            if reply.began_s is not None:
                self._service.control(Spoken())

    def give_way(self) -> None:
        """Someone else has asked for the next turn."""
        self._is_listening = False

    def follow(self) -> None:
        if not (self.current or self._is_listening):
            return
        status, reply = self._service.engine.status, self.current
        is_between_turns = status.phase in (Phase.IDLE, Phase.LISTENING)
        if not reply:
            self._is_listening = False
            if status.phase is Phase.LISTENING:
                self._service.control(Abort())
        elif reply.sound.is_over:
            if is_between_turns:  # a `listen` would commit a turn that can still be restored
                self._end(reply, may_listen=not status.muted)
            elif not reply.wants_answer:
                self.drop()
        else:
            # So `speech` pauses it, and it goes on after `cancel`.
            reply.sound.is_paused = status.phase in _USER_HAS_THE_FLOOR
            if reply.text and reply.sound.has_begun:
                self._accompany(reply, may_listen=status.phase is Phase.IDLE and not status.muted)

    def _accompany(self, reply: Reply, may_listen: bool) -> None:
        t = self._service.engine.t
        if reply.began_s is None:
            reply.began_s = t
            self._service.control(Speaking(reply.text, expect=reply.expect))
        # For one turn only, or a television would never let it end.
        if may_listen and not reply.has_listened and t >= reply.began_s + _DEAF_S:
            reply.has_listened, self.is_overhearing = True, not reply.wants_answer
            self._service.control(Listen(MAX_SPEECH_S, expect=reply.expect))
            self._is_listening, self.is_overhearing = True, False

    def _end(self, reply: Reply, may_listen: bool) -> None:
        self.drop()
        if may_listen and reply.wants_answer and not reply.sound.has_failed:
            self._service.control(Listen(expect=reply.expect))
