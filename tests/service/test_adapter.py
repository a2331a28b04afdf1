import threading

from edgeturn.config import Config, MqttSettings, RecognizerSettings
from edgeturn.controls import SetUser
from edgeturn.service.adapter import Adapter
from edgeturn.service.loop import Service
from tests.service.spoken import command


class Doorman(Adapter):
    """Takes the user from a topic of its own, and stops the service after one turn."""

    def __init__(self):
        self.threads, self.controls = set(), []

    def attach(self, service):
        self.service = service
        service.subscribe("edgeturn/kitchen/key", self.on_key)

    def on_connect(self):
        self.service.link.publish("edgeturn/kitchen/doorman", "here")

    def on_key(self, message):
        self.threads.add(threading.current_thread())
        self.service.control(SetUser(message.payload.decode()))

    def on_control(self, control):
        self.controls.append(control)

    def on_tick(self):
        self.threads.add(threading.current_thread())

    def on_event(self, event):
        if event["event_type"] == "commit":
            self.service.stop()


def test_an_adapter_subscribes_publishes_and_controls_on_one_thread(rig, assistant, monkeypatch):
    monkeypatch.setenv("ALSA_CONFIG_PATH", rig.microphone.environment["ALSA_CONFIG_PATH"])
    mqtt, recognizer = MqttSettings(rig.broker.address), RecognizerSettings("none")
    doorman = Doorman()
    service = Service(Config("kitchen", rig.state_dir, recognizer=recognizer, mqtt=mqtt), [doorman])
    assistant.publish("key", "ada", retain=True)
    loop = threading.Thread(target=service.run, daemon=True)
    loop.start()
    rig.callback(service.stop)
    assistant.await_state(user="ada")
    rig.microphone.play(command())
    assistant.await_availability("offline")
    loop.join()

    assert assistant.await_event("commit")["user"] == "ada"
    assert assistant.payloads("doorman") == ["here"]
    assert doorman.controls[-1] == SetUser("ada")
    assert doorman.threads == {loop}
