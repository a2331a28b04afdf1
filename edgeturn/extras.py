"""Optional dependencies, and what to tell a user who lacks one."""

from importlib.util import find_spec

from edgeturn.errors import EdgeturnError


def require(module: str, extra: str) -> None:
    """edgeturn is not on PyPI, where its name could be anyone's, so the advice names a folder."""
    if not find_spec(module):
        raise EdgeturnError(
            f"this needs the {extra} extra; in a clone of edgeturn, run: pip install '.[{extra}]'"
        )
