"""Real parts to run the service against, for tests, benchmarks and the demo."""

from tests.rig.microphone import FakeMicrophone
from tests.rig.mosquitto import Mosquitto
from tests.rig.process import ServiceProcess
from tests.rig.rig import Rig
from tests.rig.subscriber import Subscriber
from tests.rig.waiting import wait_until

__all__ = ["FakeMicrophone", "Mosquitto", "Rig", "ServiceProcess", "Subscriber", "wait_until"]
