"""The one error that users are meant to see."""


class EdgeturnError(Exception):
    """Something that the user can mend. The message is one line and names the cause."""
