#!/bin/bash
# usage: sysroot.sh SUITE PYTHON_VERSION FOLDER
# Unpacks Debian's arm64 Python and libraries into FOLDER, to compile against and to run under qemu.
set -euo pipefail
suite=$1 version=$2 root=$(realpath -m "$3")
[[ ! -d $root ]] || exit 0

work=$root.partial
mkdir -p "$work"/{lists/partial,cache/archives/partial,none,root/{proc,usr/lib}}
touch "$work/status"
ln -sfn usr/lib "$work/root/lib"

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '\|/debian/$|p' | uniq)
mirror=${DEBIAN_MIRROR:-${mirror%%$'\n'*}}
: "${mirror:?apt knows no Debian mirror; set DEBIAN_MIRROR}"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$work/sources.list"

apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
    -o Acquire::Languages=none -o Dir::Etc::SourceList="$work/sources.list"
    -o Dir::Etc::SourceParts="$work/none" -o Dir::State::Lists="$work/lists"
    -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache")
"${apt[@]}" update --error-on=any
"${apt[@]}" install --download-only --no-install-recommends \
    "python$version" "libpython$version-dev" libasound2-dev libatomic1 libspeexdsp1 libstdc++6 python3-av
for package in "$work"/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$work/root"
done

# An absolute link would lead to this machine's own files.
find "$work/root" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$work/root$(readlink "$link")" "$link"
done

# FFmpeg's libraries need these, which update-alternatives would have linked.
(cd "$work/root/usr/lib/aarch64-linux-gnu" && ln -sf {blas,lapack}/*.so.3 .)

# onnxruntime crashes if it reads an x86 cpuinfo, so qemu is given a Cortex-A53's.
for core in $(seq 0 $(($(nproc --all) - 1))); do
    printf '%s\t: %s\n' processor "$core" Features "fp asimd evtstrm crc32 cpuid" \
        "CPU implementer" 0x41 "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd03 \
        "CPU revision" 4
    echo
done >"$work/root/proc/cpuinfo"

mv "$work/root" "$root"
rm -r "$work"
