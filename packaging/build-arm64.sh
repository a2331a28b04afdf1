#!/bin/bash
# Cross-compiles for 64-bit Raspberry Pi OS, and leaves a wheel, its source and a .deb in dist/.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

work=$PWD/build/arm64
tree=$work/deb
python=$work/tools/bin/python
declare -A suites=([3.11]=bookworm [3.13]=trixie)

pip() { "$python" -m pip --quiet --disable-pip-version-check "$@"; }

# Runs a setuptools build so that it compiles for the given Python on arm64, which always has NEON.
for_arm64() {
    local root=$work/sysroot-$1
    local cc="aarch64-linux-gnu-gcc -mcpu=cortex-a53 --sysroot=$root"
    CC=$cc LDSHARED="$cc -shared -s -L$root/usr/lib/aarch64-linux-gnu" \
        CFLAGS="-O2 -DNDEBUG -I$root/usr/include/python$1" \
        SETUPTOOLS_EXT_SUFFIX=.cpython-${1/./}-aarch64-linux-gnu.so \
        _PYTHON_HOST_PLATFORM=linux-aarch64 "${@:2}"
}

prepare() {
    packaging/apt-install.sh debian-archive-keyring gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    for version in "${!suites[@]}"; do
        packaging/sysroot.sh "${suites[$version]}" "$version" "$work/sysroot-$version"
    done
    [[ -x $python ]] || "${PYTHON:-python3}" -m venv "$work/tools"
    pip install build cffi 'setuptools>=77'
    rm -rf "$tree" dist/edgeturn[-_]*{aarch64.whl,arm64.deb}
}

# The oldest Python's headers give a wheel for every later one.
build_wheel() {
    for_arm64 3.11 "$python" -m build --no-isolation --outdir dist >"$work/wheel.log" 2>&1 ||
        { cat "$work/wheel.log" >&2 && return 1; }
}

# Compiled dependencies differ between Pythons, so each Python has a whole folder of its own.
add_libraries() {
    local site=$tree/usr/lib/edgeturn/python$1
    local install=(install --no-deps --no-compile --root-user-action ignore --target "$site")
    for_arm64 "$1" pip "${install[@]}" --no-cache-dir --no-build-isolation --no-binary :all: \
        "$(grep ^pyalsaaudio packaging/requirements.txt)"
    pip "${install[@]}" --only-binary :all: --python-version "$1" \
        --platform={linux,manylinux2014,manylinux_2_{27,28,35}}_aarch64 \
        --requirement <(grep -v ^pyalsaaudio packaging/requirements.txt) dist/*aarch64.whl
    rm -rf "$site"/{bin,onnxruntime/{datasets,quantization,tools,transformers}} \
        "$site"/onnxruntime/capi/libonnxruntime.so* "$site"/*.dist-info/direct_url.json
    find "$site/numpy" -name tests -prune -exec rm -r {} +
}

add_system_files() {
    install -D packaging/deb/launcher.py "$tree/usr/bin/edgeturn"
    install -Dm644 -t "$tree/usr/lib/systemd/system" systemd/*.service
    install -Dm644 systemd/sysusers.conf "$tree/usr/lib/sysusers.d/edgeturn.conf"
    install -Dm644 -t "$tree/usr/share/doc/edgeturn" packaging/deb/copyright docs/*.md
    mkdir -p "$tree/etc/edgeturn"
    sed -e 's|^#\(state_dir = "/var/lib/edgeturn"\).*|\1|' \
        -e '1s|Use them with.*|After a change, run: sudo systemctl restart edgeturn|' \
        config/edgeturn.toml >"$tree/etc/edgeturn/edgeturn.toml"
}

build_deb() {
    local version size_kb
    version=$(basename dist/*aarch64.whl | cut -d- -f2)
    hardlink --quiet --ignore-time "$tree/usr/lib/edgeturn" # most files are the same for both
    size_kb=$(du -sk "$tree" | cut -f1)
    install -D -t "$tree/DEBIAN" packaging/deb/{postinst,prerm,postrm}
    install -m644 -t "$tree/DEBIAN" packaging/deb/{conffiles,triggers}
    sed "s/@VERSION@/$version/; s/@SIZE_KB@/$size_kb/" packaging/deb/control >"$tree/DEBIAN/control"
    dpkg-deb --root-owner-group -Zzstd -z9 --build "$tree" dist
}

prepare
build_wheel
for version in "${!suites[@]}"; do add_libraries "$version"; done
add_system_files
build_deb
