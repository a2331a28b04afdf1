"""What one server shares among its users, and how it sets up a session for each."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from random import Random

from edgeturn.config import Config
from edgeturn.errors import EdgeturnError
from edgeturn.maptask.conditions import Condition, Task, models_for, plan
from edgeturn.maptask.dialogue import Setting
from edgeturn.maptask.folder import Folder
from edgeturn.maptask.listener import Listener
from edgeturn.maptask.messages import Start, parse_name
from edgeturn.maptask.session import Session
from edgeturn.turns.models import Models
from edgeturn.users.profile import Profile


@dataclass(frozen=True)
class Study:
    config: Config
    models: Models
    folder: Folder
    longest_s: float
    only: Condition | None = None
    # Of those who are recorded, so that the practice teaches their voice. Never written to disk.
    _profiles: dict[str, dict[str, Profile]] = field(default_factory=dict)

    def plan_for(self, name: str) -> list[Task]:
        return plan(f"{self.folder.seed}/{name}", self.only)

    def open(self, start: Start) -> Session:
        # The browser's own canceller is not trusted: what it let through would be answered.
        turns = replace(self.config.turns, mode="always", echo_cancelled=start.headphones)
        if start.step is None:
            if start.consent:
                raise EdgeturnError("free talk is never recorded")
            turns = replace(turns, patience=start.patience or turns.patience)
            config = replace(self.config, turns=turns)
            return Session(config, self.models, {}, start.rate, self.longest_s)

        name = parse_name(start.name) if start.name or start.consent else ""
        task, config = self.plan_for(name)[start.step], replace(self.config, turns=turns)
        models = models_for(task.condition, self.models, Random())
        listener = Listener(task.map, Random())
        if not start.consent:
            return Session(config, models, {}, start.rate, self.longest_s, listener)
        recorder, limit_s = self.folder.record(self._setting(name, task, start), self.longest_s)
        profiles = self._profiles.setdefault(name, {})
        return Session(config, models, profiles, start.rate, limit_s, listener, recorder)

    def _setting(self, name: str, task: Task, start: Start) -> Setting:
        return Setting(
            speaker=name,
            map=task.map.id,
            condition=task.condition,
            practice=task.practice,
            started=datetime.now(UTC).isoformat(timespec="milliseconds"),
            recognizer=self.models.recognizer.name,
            patience=self.config.turns.patience,
            headphones=start.headphones,
        )
