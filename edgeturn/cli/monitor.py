"""`edgeturn monitor`: a live view of a running service, over MQTT."""

import argparse
import logging
import sys
import time
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage

from edgeturn.cli.options import add_options, config_from
from edgeturn.config import Name
from edgeturn.errors import EdgeturnError
from edgeturn.extras import require
from edgeturn.schema import convert
from edgeturn.service.broker import Broker
from edgeturn.service.link import Link
from edgeturn.service.topics import ONLINE, Topics

SEARCH_S = 1.0
ASK_EVERY_S = 1.0
REDRAW_S = 0.08


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "broker")
    parser.add_argument("--name", help="the device to watch (default: this one, or the only one)")


def main(args: argparse.Namespace) -> None:
    require("rich", "monitor")
    config = config_from(args)
    broker = Broker(config.mqtt)
    name = config.name if args.name else _choose(_devices(broker), config.name, broker)
    if not sys.stdout.isatty():
        raise EdgeturnError(f"this needs a terminal; try mosquitto_sub -t {Topics(name).event}")
    with suppress(KeyboardInterrupt):
        _watch(broker, name)


def _devices(broker: Broker) -> dict[str, bool]:
    """Whether each device that the broker knows is online."""
    online: dict[str, bool] = {}

    def note(_client: Client, _data: object, message: MQTTMessage) -> None:
        with suppress(EdgeturnError):
            name = convert(Name, message.topic.split("/")[1], "name")
            online[name] = message.payload == ONLINE.encode()

    try:
        client = broker.connect()
    except EdgeturnError as error:
        raise EdgeturnError(f"the broker {broker}: {error}") from None
    client.on_message = note
    client.subscribe(Topics("+").availability)
    time.sleep(SEARCH_S)
    client.disconnect()
    return dict(online)


def _choose(online: dict[str, bool], own_name: str, broker: Broker) -> str:
    if own_name in online:
        return own_name
    names = sorted(filter(online.get, online)) or sorted(online)
    if not names:
        raise EdgeturnError(f"the broker {broker} knows no device; is `edgeturn run` running?")
    if len(names) > 1:
        raise EdgeturnError(f"choose a device with --name: {', '.join(names[:20])}")
    return names[0]


def _watch(broker: Broker, name: str) -> None:
    from rich.live import Live

    from edgeturn.cli.dashboard import Dashboard

    topics, dashboard, link = Topics(name), Dashboard(name), Link(broker)
    for topic in topics.availability, topics.state, topics.health, topics.event, topics.meter:
        link.subscribe(topic, lambda message: dashboard.take(message.topic, message.payload))
    logging.disable()  # the view itself tells of trouble with the broker
    link.start()
    ask_at = 0.0
    with Live(screen=True, auto_refresh=False) as screen:
        while True:
            if time.monotonic() >= ask_at and link.publish(topics.watch, "", qos=0):
                ask_at = time.monotonic() + ASK_EVERY_S
            problem = link.problem or link.refusal
            trouble = problem and f"the broker {broker}: {problem}"
            screen.update(dashboard.view(trouble, screen.console.height), refresh=True)
            time.sleep(REDRAW_S)
