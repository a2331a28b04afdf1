"""The topics of one device. `docs/mqtt.md` describes them."""

ONLINE, OFFLINE = "online", "offline"
PROFILES = "edgeturn-profiles"  # outside `edgeturn/`, where any level may be a device's name


class Topics:
    def __init__(self, name: str) -> None:
        self.base = f"edgeturn/{name}"
        self.event = f"{self.base}/event"
        self.availability = f"{self.base}/availability"
        self.state = f"{self.base}/state"
        self.health = f"{self.base}/health"
        self.control = f"{self.base}/control"
        self.watch = f"{self.base}/watch"
        self.meter = f"{self.base}/meter"
        self.timing = f"{self.base}/timing"
