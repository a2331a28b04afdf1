from edgeturn.service.presence import Presence
from edgeturn.service.receipts import Receipts
from edgeturn.service.topics import Topics


class CountingLink:
    def __init__(self):
        self.receipts, self.count = Receipts(), 0

    def publish(self, topic, payload, retain):
        self.count += 1
        return self.receipts.of(self.count)


def test_a_retained_topic_is_published_once_on_each_connection_however_late_that_is_noticed():
    link = CountingLink()
    presence = Presence(link, Topics("kitchen"), "run", lambda saved: None)
    for connections in 1, 2:
        presence.show_availability(True)
        presence.on_connect()
        presence.show_availability(True)
        assert link.count == connections
        link.receipts.disconnected.set()
        link.receipts = Receipts()
