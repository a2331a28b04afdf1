"""The voiceprints of enrolled users, a file for each.

They are kept apart from the profiles, so that nothing that exports or shares those can reach them.
"""

import json
import math
from collections.abc import Callable, Iterator, MutableMapping, ValuesView
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from edgeturn.controls import UserId
from edgeturn.durable import locked, replace_file
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.schema import Rule, between, build
from edgeturn.users.record import MAX_RECORD_BYTES, key_of

FORMAT = 1
MAX_ENROLLED = 32

_Direction = Annotated[
    tuple[float, ...], Rule(lambda values: abs(math.hypot(*values) - 1) < 0.01, "of length 1")
]

log = throttled_logger(__name__)


@dataclass(frozen=True)
class EnrolledVoice:
    user: UserId
    network: str  # the checksum of the one that made it; to any other it means nothing
    speech_s: Annotated[float, between(0.1, 1e6)]
    consistency: Annotated[float, between(-100, 100)]  # the log odds that a turn of theirs had
    voiceprint: _Direction = field(repr=False)
    forgets_sum: int = 0  # of the user's marks at the time; any `forget` raises it


class VoiceFolder:
    """Any number of processes may share it. Trouble raises OSError or EdgeturnError."""

    def __init__(self, state_dir: Path | str) -> None:
        self.path = Path(state_dir) / "voices"

    def stored_keys(self) -> list[str]:
        try:
            return sorted(path.stem for path in self.path.iterdir() if path.suffix == ".json")
        except (FileNotFoundError, NotADirectoryError):
            return []

    def read(self, key: str) -> EnrolledVoice:
        with (path := self._file(key)).open("rb", buffering=0) as file:
            voice = _parse(file.read(MAX_RECORD_BYTES))
        if not voice or key_of(voice.user) != key:  # the cause might quote the voiceprint
            raise EdgeturnError(f"{path} is damaged, or from a newer edgeturn; enrol them again")
        return voice

    def save(self, voice: EnrolledVoice) -> None:
        with locked(self.path):
            if len({*self.stored_keys(), key := key_of(voice.user)}) > MAX_ENROLLED:
                raise EdgeturnError(f"{MAX_ENROLLED} users are enrolled already; forget one first")
            replace_file(self._file(key), json.dumps({"format": FORMAT, **asdict(voice)}).encode())

    def erase(self, key: str, forgets_sum: float = math.inf) -> None:
        """Unless it was enrolled knowing of those marks."""
        if key not in self.stored_keys():
            return
        with locked(self.path):
            try:
                if self.read(key).forgets_sum >= forgets_sum:
                    return
            except (FileNotFoundError, EdgeturnError):
                pass
            self._file(key).unlink(missing_ok=True)

    def _file(self, key: str) -> Path:
        return self.path / f"{key}.json"


class VoiceStore(MutableMapping[str, EnrolledVoice]):
    """By user id. Every lookup reads the folder, so `enrol` and `forget` apply at once.

    Only a failed enrolment raises.
    """

    def __init__(self, state_dir: Path | str, forgets_sum: Callable[[str], int]) -> None:
        self._folder, self._forgets_sum = VoiceFolder(state_dir), forgets_sum
        self._unerased: set[str] = set()
        self._troubles: set[str] = set()  # logged already

    def __getitem__(self, user: str) -> EnrolledVoice:
        if voice := self._read(key_of(user)):
            return voice
        raise KeyError(user)

    def __setitem__(self, user: str, voice: EnrolledVoice) -> None:
        self._folder.save(replace(voice, user=user, forgets_sum=self._forgets_sum(key_of(user))))
        self._unerased.discard(key_of(user))

    def __delitem__(self, user: str) -> None:
        """Also a file that cannot be read."""
        self._erase(key_of(user))

    def __iter__(self) -> Iterator[str]:
        return (voice.user for voice in self.values())

    def __len__(self) -> int:
        return len(self.values())

    def values(self) -> ValuesView[EnrolledVoice]:
        """As they are now. A mapping's own view would read each file twice."""
        try:
            keys = self._folder.stored_keys()
        except OSError as error:
            self._complain(error)
            keys = []
        return {key: voice for key in keys if (voice := self._read(key))}.values()

    def retry_erasing(self) -> None:
        for key in list(self._unerased):
            self._erase(key)

    def _read(self, key: str) -> EnrolledVoice | None:
        try:
            voice = None if key in self._unerased else self._folder.read(key)
        except FileNotFoundError:
            return None
        except (OSError, EdgeturnError) as error:
            self._complain(error)
            return None
        return voice if voice and voice.forgets_sum >= self._forgets_sum(key) else None

    def _erase(self, key: str) -> None:
        try:
            self._folder.erase(key)
            self._unerased.discard(key)
        except OSError as error:
            self._unerased.add(key)
            self._complain(f"a voiceprint is no longer used, but is not erased yet: {error}")

    def _complain(self, trouble: object) -> None:
        if str(trouble) not in self._troubles:
            self._troubles.add(str(trouble))
            log.warning("%s", trouble)


@lru_cache(maxsize=MAX_ENROLLED)  # the same files are read at every turn
def _parse(data: bytes) -> EnrolledVoice | None:
    try:
        values = json.loads(data)
        is_known = isinstance(values, dict) and values.pop("format", None) == FORMAT
        return build(EnrolledVoice, values) if is_known else None
    except (ValueError, RecursionError, OverflowError, EdgeturnError):
        return None
