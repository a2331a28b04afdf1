"""Real parts to run the service against, for tests, benchmarks and the demo."""

from examples.rig.loudspeaker import FakeLoudspeaker
from examples.rig.microphone import FakeMicrophone
from examples.rig.mosquitto import Mosquitto
from examples.rig.process import ServiceProcess
from examples.rig.rig import Rig
from examples.rig.subscriber import Subscriber
from examples.rig.waiting import wait_until

__all__ = [
    "FakeLoudspeaker",
    "FakeMicrophone",
    "Mosquitto",
    "Rig",
    "ServiceProcess",
    "Subscriber",
    "wait_until",
]
