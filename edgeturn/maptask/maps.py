"""The maps: landmarks, a route between them, and where on it a pointer is."""

import math
import tomllib
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_splprep

from edgeturn.schema import build

WIDTH, HEIGHT = 1000, 640
REACH = 120  # a pointer farther from the route is not following it

_ROUTE_POINTS = 300


@dataclass(frozen=True)
class Landmark:
    name: str
    icon: str
    x: float
    y: float
    other_name: str = ""  # what a listener who isn't sure would call it


@dataclass(frozen=True)
class Terrain:
    kind: Literal["water", "green", "sand", "river"]
    outline: str  # an SVG path


@dataclass(frozen=True)
class Map:
    """Its first landmark is the start, and its last the destination."""

    id: str
    title: str
    waypoints: tuple[tuple[float, ...], ...]
    landmarks: tuple[Landmark, ...]
    terrain: tuple[Terrain, ...]

    @cached_property
    def route(self) -> NDArray[np.float64]:
        """A smooth line through the waypoints, in nearly even steps."""
        spline, _ = make_splprep(np.transpose(self.waypoints))
        return spline(np.linspace(0, 1, _ROUTE_POINTS)).T.round(1)

    @cached_property
    def on_the_way(self) -> list[tuple[float, Landmark]]:
        """The landmarks that the route passes, in order, each with its progress."""
        found = ((self.progress_at(each.x, each.y), each) for each in self.landmarks)
        passed = [(progress, each) for progress, each in found if progress is not None]
        return sorted(passed, key=lambda pair: pair[0])

    def progress_at(self, x: float, y: float) -> float | None:
        """From 0 at the start to 1 at the destination, or None away from the route."""
        distances = np.hypot(*(self.route - (x, y)).T)
        return int(distances.argmin()) / (_ROUTE_POINTS - 1) if distances.min() < REACH else None

    def side_of(self, landmark: Landmark) -> str:
        """Where the route passes it."""
        place = landmark.x, landmark.y
        right, down = min(self.route, key=lambda point: math.dist(point, place)) - place
        if abs(right) > abs(down):
            return "to the right of" if right > 0 else "to the left of"
        return "below" if down > 0 else "above"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"route": self.route.tolist()}


@cache
def load_maps() -> tuple[Map, ...]:
    content = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    return tuple(build(Map, each) for each in content["map"])
