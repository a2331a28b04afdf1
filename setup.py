"""Builds the C core. Everything else is in pyproject.toml."""

from setuptools import setup

setup(
    cffi_modules=["csrc/build_native.py:ffi"],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
