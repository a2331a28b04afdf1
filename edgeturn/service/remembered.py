"""What controls have set that must survive a restart: the user, mute and patience."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from edgeturn.config import Config, host_name
from edgeturn.controls import Control, Forget, Mute, SetPatience, SetUser, Unmute
from edgeturn.errors import EdgeturnError
from edgeturn.limits import throttled_logger
from edgeturn.service.choices import ANY_NAME, HOST_NAME, Choices, ChoicesFile
from edgeturn.users.profile import DEFAULT_USER
from edgeturn.users.record import key_of
from edgeturn.users.store import ProfileStore

RETRY_LOCK_TIMEOUT_S = 0.05  # a retry comes each second, on the engine's thread

log = throttled_logger(__name__)


class Remembered:
    """Trouble with the disk is logged, never raised."""

    def __init__(self, config: Config, profiles: ProfileStore) -> None:
        self.saved = True  # false from a failed save until one works
        self.was_readable = True
        self._file, self._profiles = ChoicesFile(config.state_dir), profiles
        self._keys = (config.name, HOST_NAME) if config.name == host_name() else (config.name,)
        self._configured_patience = config.turns.patience
        self._choices = self._on_disk = self._load()
        if self._choices.instead_of_patience != self._configured_patience:
            self._change(patience=None, instead_of_patience=None)
        self.drop_forgotten_user()

    def controls(self) -> list[Control]:
        """What brings a new engine to where the last one was."""
        controls: list[Control] = [SetUser(self._choices.user)]
        if self._choices.muted:
            controls.append(Mute())
        if self._choices.patience:
            controls.append(SetPatience(self._choices.patience))
        return controls

    def note(self, control: Control) -> None:
        match control:
            case SetUser(user):
                self._change(user=user, forgets_sum=self._forgets_sum(user))
            case SetPatience(value):
                self._change(patience=value, instead_of_patience=self._configured_patience)
            case Mute() | Unmute():
                self._change(muted=isinstance(control, Mute))
                self.save()  # before anyone is told that it is muted
            case Forget(user):
                is_current = user == self._choices.user != DEFAULT_USER
                if is_current or self._file_has_user(lambda each: each.user == user):
                    self._profiles.forget(user)  # even with no profile: it tells other services
                    self.drop_forgotten_user()

    def drop_forgotten_user(self) -> str | None:
        """Returns the current user if any process or device has erased them."""
        if not self._is_forgotten(choices := self._choices):
            return None
        self._choices = choices.without_user()
        return choices.user

    def save(self) -> None:
        """Writes only if the file is out of date."""
        if self._choices != self._on_disk or self._file_has_user(self._is_forgotten):
            own = dict.fromkeys(self._keys, self._choices)
            timeout_s = None if self.saved else RETRY_LOCK_TIMEOUT_S
            try:
                self._file.update(own, self._is_forgotten, timeout_s)
            except OSError as error:
                if self.saved:
                    log.warning("user, mute and patience will not survive a restart yet: %s", error)
                self.saved = False
                return
        if not self.saved:
            log.info("user, mute and patience are saved")
        self.saved, self._on_disk = True, self._choices

    def _change(self, **changes: Any) -> None:
        self._choices = replace(self._choices, **changes)

    def _file_has_user(self, is_meant: Callable[[Choices], bool]) -> bool:
        try:
            return self._file.has_user(is_meant)
        except OSError:
            return False

    def _is_forgotten(self, choices: Choices) -> bool:
        """Since they were chosen. If they have a profile again, someone has brought them back."""
        user = choices.user
        return self._forgets_sum(user) > choices.forgets_sum and user not in self._profiles

    def _forgets_sum(self, user: str) -> int:
        if user == DEFAULT_USER:
            return 0
        return sum(self._profiles.record(key_of(user)).forgets)

    def _load(self) -> Choices:
        try:
            services = self._file.read()
        except (OSError, EdgeturnError) as error:
            log.warning("ignoring %s: %s", self._file.path, error)
            self.was_readable = False
            return Choices()
        found = (services[key] for key in (*self._keys, ANY_NAME) if key in services)
        return next(found, Choices())
