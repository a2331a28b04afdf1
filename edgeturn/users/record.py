"""One user's profile as it is stored and sent, and how two copies of it become one.

Merging needs no clock and gives the same result in any order. Each `forget` leaves a mark, and a
profile survives only if it was learned knowing of every mark. Of two that survive, the one that
was updated more often wins.
"""

import hashlib
import json
import secrets
from dataclasses import asdict, astuple, dataclass, replace
from typing import Annotated, Self

from edgeturn.controls import UserId
from edgeturn.errors import EdgeturnError
from edgeturn.schema import Rule, between, build, convert
from edgeturn.users.profile import MAX_VOICES, Profile, Running, SharedProfile

FORMAT = 1
MAX_RECORD_BYTES = 16_384
MAX_FORGETS = 16  # older marks are dropped

Count = Annotated[int, between(0, 2**53)]
_Voices = Annotated[
    tuple[Profile, ...], Rule(lambda voices: len(voices) <= MAX_VOICES, f"at most {MAX_VOICES}")
]


class NewerFormatError(EdgeturnError):
    """The record is not damaged; this version just can't read it."""


def key_of(user: str) -> str:
    """Stands for a user id in file names and topics."""
    return hashlib.sha256(user.encode(errors="surrogatepass")).hexdigest()[:32]


@dataclass(frozen=True)
class Record:
    """With no `profile` it is a tombstone, which holds neither a name nor a measurement."""

    key: Annotated[
        str, Rule(lambda key: len(key) == 32 and not key.strip("0123456789abcdef"), "32 hex digits")
    ]
    forgets: tuple[Count, ...] = ()
    revision: Count = 0
    user: UserId | None = None
    profile: Profile | None = None

    def updated(self, user: str, profile: Profile) -> Self:
        return replace(self, revision=self.revision + 1, user=user, profile=profile)

    def forgotten(self) -> "Record":
        # Later marks are higher, and two devices don't pick the same one.
        mark = max(self.forgets, default=0) + 1 + secrets.randbelow(2**32)
        return Record(self.key, _latest((*self.forgets, mark)))

    def merged(self, other: "Record") -> "Record":
        if self.forgets == other.forgets and self.revision != other.revision:
            return self if self.revision > other.revision else other  # the usual case, quickly
        forgets = _latest(self.forgets + other.forgets)
        informed = (record for record in (self, other) if record.forgets == forgets)
        return max(informed, key=_seniority, default=Record(self.key, forgets))

    def to_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT, **asdict(self)}).encode() + b"\n"

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises EdgeturnError unless `data` is a sound record."""
        try:
            values = json.loads(data[:MAX_RECORD_BYTES])
        except (ValueError, RecursionError):
            raise EdgeturnError(f"not JSON of at most {MAX_RECORD_BYTES} bytes") from None
        version = values.pop("format", None) if isinstance(values, dict) else None
        if convert(Annotated[int, between(1, 1000)], version, "format") > FORMAT:
            raise NewerFormatError(f"written by a newer edgeturn (format {version})")
        profile = values.get("profile")
        voices = profile.pop("voices", None) if isinstance(profile, dict) else None
        record = build(cls, values)
        if record.profile and voices is not None:
            shared = SharedProfile(
                **vars(record.profile), voices=convert(_Voices, voices, "voices")
            )
            record = replace(record, profile=shared)
        if record.forgets != _latest(record.forgets):
            raise EdgeturnError(f"forgets must be at most {MAX_FORGETS} rising numbers")
        if record.profile is None:
            if record != cls(record.key, record.forgets):
                raise EdgeturnError("profile is missing")
        elif record.user is None or key_of(record.user) != record.key:
            raise EdgeturnError("user does not match key")
        else:
            _check_measurements(record.profile)
        return record


def _latest(forgets: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(forgets))[-MAX_FORGETS:])


def _seniority(record: Record) -> tuple[int, tuple[object, ...]]:
    """The values break a tie, the same way on every device."""
    return record.revision, astuple(record.profile) if record.profile else ()


def _check_measurements(profile: Profile) -> None:
    """Refuses NaN, and whatever would overflow in a decision."""
    convert(Count, profile.turns, "turns")
    for voice in profile.voices if isinstance(profile, SharedProfile) else ():
        _check_measurements(voice)
    for name, running in vars(profile).items():
        if isinstance(running, Running):
            limit = 20 if name.startswith("log_") else 1000
            convert(Count, running.count, f"{name}.count")
            convert(Annotated[float, between(-limit, limit)], running.mean, f"{name}.mean")
            convert(Annotated[float, between(0, limit**2)], running.variance, f"{name}.variance")
