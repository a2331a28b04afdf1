"""How cffi builds `edgeturn.audio._native`. The C header is the declaration."""

from pathlib import Path

from cffi import FFI

CSRC = Path("csrc")  # setuptools wants paths relative to setup.py

ffi = FFI()
ffi.cdef((CSRC / "edgeturn.h").read_text())
ffi.set_source(
    "edgeturn.audio._native",
    '#include "edgeturn.h"',
    sources=sorted(map(str, CSRC.glob("*.c"))),
    depends=sorted(map(str, CSRC.glob("*.h"))),
    include_dirs=[str(CSRC)],
    libraries=["m"],
    extra_compile_args=(CSRC / "cflags").read_text().split(),
)
