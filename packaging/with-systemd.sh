#!/bin/bash
# usage, as root: with-systemd.sh COMMAND...
# Runs COMMAND beside a real systemd, with its own processes and network. Changes to /etc, /usr and
# /var are thrown away. It is a user instance, placed so that plain `systemctl` reaches it, and it
# loads units only from /run/units.
set -euo pipefail

if (($$ != 1)); then
    # A manager takes over the control group that it starts in, so it gets a new one.
    group=$(findmnt -fnt cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/edgeturn-$$
    mkdir "$group"
    trap 'find "$group" -depth -type d -delete' EXIT
    (
        echo $BASHPID >"$group/cgroup.procs"
        exec unshare --mount --pid --net --cgroup --fork --kill-child --mount-proc "$0" "$@"
    )
    exit
fi

mount -t tmpfs -o mode=755 --make-shared tmpfs /run # credentials are mounted from another namespace
mount -t cgroup2 cgroup2 /sys/fs/cgroup
for folder in /etc /usr /var; do
    layer=/run/layers$folder
    mkdir -p "$layer"/{upper,work}
    mount -t overlay -o "lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work" overlay $folder
done
ip link set lo up

mkdir -p /run/systemd/system /run/units
for target in basic default; do echo '[Unit]' >/run/units/$target.target; done
env -i HOME=/run XDG_RUNTIME_DIR=/run XDG_CONFIG_HOME=/var/lib XDG_STATE_HOME=/var/lib \
    SYSTEMD_UNIT_PATH=/run/units /lib/systemd/systemd --user --log-target=console &
timeout 30 sh -c 'until [ -S /run/systemd/private ]; do sleep 0.1; done'
chmod a+w /run/systemd/notify # for units with User=
"$@"
