#!/bin/bash
# Tests the C core, and what build-arm64.sh left in dist/, under qemu. Needs the Moonshine model.
set -euo pipefail
cd "$(dirname "$0")/.."

packaging/apt-install.sh espeak-ng fakeroot mosquitto python3 qemu-user-static systemd \
    gcc-{aarch64-linux-gnu,arm-linux-gnueabihf} libc6-dev-{arm64,armhf}-cross
make -C csrc test-arm
"${PYTHON:=python3}" -m pip install --quiet pytest soundfile
"$PYTHON" -m pytest tests/packaging/on_arm64.py "$@"
