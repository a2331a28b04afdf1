"""Builds the C core, and finds the packages. Everything else is in pyproject.toml."""

from setuptools import find_namespace_packages, setup

folders = find_namespace_packages(include=["edgeturn", "edgeturn.*"], exclude=["*.__pycache__"])

setup(
    packages=[*folders, "edgeturn.weights"],
    cffi_modules=["csrc/build_native.py:ffi"],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
