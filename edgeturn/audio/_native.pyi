"""The C core, as cffi builds it from csrc/edgeturn.h."""

from typing import Any

ffi: Any
lib: Any
