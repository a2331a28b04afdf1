"""Which messages on the control topic are obeyed.

A command that was sent while the device was away is late. One that sets something lasting is
obeyed all the same. One that is about its moment is not, and neither is `unmute`: a microphone
opens only on a fresh word. So a late `mute`, `unmute` leaves it closed.
"""

from edgeturn.controls import (
    Control,
    Forget,
    Mute,
    SetPatience,
    SetUser,
    parse_control,
    parse_object,
)
from edgeturn.errors import EdgeturnError
from edgeturn.limits import Allowance
from edgeturn.service.link import Delivery

CONTROL_BURST = 100
CONTROLS_PER_S = 20

_NEVER_REFUSED = Mute, Forget
_LASTING = SetUser, SetPatience


class Commands:
    def __init__(self) -> None:
        self._allowance = Allowance(CONTROL_BURST, CONTROLS_PER_S)

    def admit(self, delivery: Delivery, arrived_at: float) -> Control | None:
        """Raises EdgeturnError to refuse. None if a retained command has just been cleared."""
        message = delivery.message
        if message.retain:
            if not message.payload:
                return None
            raise EdgeturnError("it is retained, and would be obeyed again at every start")
        control = parse_control(parse_object(message.payload))
        if isinstance(control, _NEVER_REFUSED):
            return control
        if delivery.late:  # the broker's queue limits how many there are
            if not isinstance(control, _LASTING):
                raise EdgeturnError("it was sent while this device was away; send it again")
        elif not self._allowance.take(arrived_at):
            raise EdgeturnError(f"more than {CONTROLS_PER_S} commands a second")
        return control
