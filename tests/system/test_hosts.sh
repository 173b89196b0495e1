#!/bin/bash
# `quern doctor` on hosts that are really broken: each in a mount namespace, mostly as the user nobody,
# with a mock bus and /dev. Also our own unit, Debian's for BOINC, and clinfo under a cap.
#
#     tests/system/test_hosts.sh BUILD      after test-long has unpacked BOINC's client there
# shellcheck disable=SC2086 # The paths under $work have no spaces.
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"
((EUID == 0)) || exec sudo "$0" "$@"

if [[ $1 != --inside ]]; then
    work=$(mktemp -d -p /var/tmp)
    trap 'rmdir "$work"' EXIT
    unshare --mount "$0" --inside "$(realpath "$1")" "$work"
    exit
fi
build=$2
work=$3
mount -t tmpfs -o mode=755 tmpfs $work
cmake --install "$build" --prefix $work/usr >/dev/null
mkdir -m 1777 $work/home $work/ledger
mkdir $work/lib
cp "$build/boinc/lib/systemd/system/boinc-client.service" $work
cp "$build/tests/libmock_driver.so" $work/lib/libnvidia-opencl.so.1
cp "$build/tests/libmock_driver.so" $work/lib/libamdocl64.so
cd $work
export PATH=$work/usr/bin:$PATH HOME=$work/home QUERN_LEDGER_DIR=$work/ledger
unset POCL_CACHE_DIR QUERN_CACHE_DIR XDG_CACHE_HOME TMPDIR OCL_ICD_VENDORS OCL_ICD_FILENAMES

# The host's own GPUs and drivers play no part.
mount -t tmpfs -o mode=755 tmpfs /sys/bus/pci/devices
cp /etc/OpenCL/vendors/pocl.icd .
mount -t tmpfs -o mode=755 tmpfs /etc/OpenCL/vendors
cp pocl.icd /etc/OpenCL/vendors

# Puts a card of that vendor and module on the bus, and nothing but the usual nodes in /dev.
card() {
    local folder=/sys/bus/pci/devices/0000:01:00.0
    mount -t tmpfs -o mode=755 tmpfs /sys/bus/pci/devices
    mkdir -p $folder/drm/renderD129
    echo "$1" >$folder/vendor
    echo 0x030000 >$folder/class
    [[ -z $2 ]] || ln -s "../../drivers/$2" $folder/driver
    mount -t tmpfs -o mode=755 tmpfs /dev
    mkdir /dev/dri /dev/shm
    mknod -m 666 /dev/null c 1 3
}

# Each is a twin of /dev/null.
nodes() {
    local node
    for node in "${@:2}"; do
        mknod -m "$1" "/dev/$node" c 1 3
        chgrp video "/dev/$node"
    done
}

# Registers only this mock driver, which is then to behave so.
driver() {
    mount -t tmpfs -o mode=755 tmpfs /etc/OpenCL/vendors
    echo "$work/lib/$1" >/etc/OpenCL/vendors/mock.icd
    export MOCK_DRIVER=$2
}

nvidia() {
    card 0x10de nvidia
    driver libnvidia-opencl.so.1 none
    nodes 666 "$@"
}

radeon() {
    card 0x1002 amdgpu
    driver libamdocl64.so "$1"
}

# A second GPU, which nobody has set up.
integrated() {
    local folder=/sys/bus/pci/devices/0000:00:02.0
    mkdir $folder
    echo 0x8086 >$folder/vendor
    echo 0x030000 >$folder/class
    ln -s ../../drivers/i915 $folder/driver
}

# The limits are those of a parent of this process's own group.
cgroup() {
    mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
    echo "$2" >"/sys/fs/cgroup/$1"
}
export -f card nodes driver nvidia radeon integrated cgroup
export work

# After the commands $1, doctor must have the one finding $2 with the words $3, or with $2 empty, none.
# shellcheck disable=SC2016
expect() {
    local status=0 found
    unshare --mount bash -ec "$1"'
        exec setpriv --reuid nobody --regid nogroup --clear-groups quern doctor "$@"' - "${@:4}" >log 2>&1 || status=$?
    found=$(grep -E '^(FAILED|WARNING)' log | awk '{ print $1, $2 }') || true
    [[ $found == "$2" ]] || fail "$1: '$found' in the place of '$2'"
    tr -s ' \n' ' ' <log | grep -qF -- "$3" || fail "$1: nothing said '$3'"
    [[ $status == "$([[ $2 == FAILED* ]] && echo 1 || echo 0)" ]] || fail "$1: status $status"
}

expect : '' 'OpenCL works here.'
expect 'ulimit -l 0 -n 32' '' 'open files 32, locked memory 0 B'
expect 'mount -t tmpfs tmpfs /etc/OpenCL/vendors' 'FAILED icd' 'sudo tee /etc/OpenCL/vendors/pocl.icd'
expect 'driver libgone.so none' 'FAILED library' 'libgone.so: cannot open shared object file'
expect 'export HOME=/etc' 'FAILED cache' 'export XDG_CACHE_HOME='
expect "mount -t tmpfs -o noexec tmpfs $HOME" 'FAILED cache' 'mounted noexec'
expect 'export QUERN_LEDGER_DIR=/etc' 'WARNING ledger' 'export QUERN_LEDGER_DIR='
expect 'cgroup memory.max 100000000' 'WARNING cgroup' 'MemoryMax=infinity'

# The queue keeps to the group's memory and cores.
unshare --mount bash -ec 'cgroup memory.max 268435456; echo "50000 100000" >/sys/fs/cgroup/cpu.max
    quern add --dir group --exec --gpus 0 --ram 1G -- true
    quern run --dir group || true
    quern doctor --json || true' >log 2>&1
grep -qF 'it needs 1 GiB, and 230 MiB of 230 MiB is left' log || fail "the queue ignored the group's memory"
grep -qE '"cores": ?"1"' log || fail "quern ignored the group's cores"

expect 'nvidia nvidiactl nvidia0' 'FAILED nodes' 'needs /dev/nvidia-uvm, which is not there'
expect 'nvidia' 'FAILED nodes' 'PrivateDevices='
expect 'nvidia nvidiactl nvidia0 nvidia-uvm; ulimit -v 4194304' 'FAILED rlimits' 'LimitAS=) is 4 GiB'
expect 'nvidia nvidiactl nvidia0 nvidia-uvm; export MOCK_DRIVER=gpu CUDA_VISIBLE_DEVICES=' 'FAILED variable' 'unset CUDA_VISIBLE_DEVICES'
expect 'nvidia nvidiactl nvidia0 nvidia-uvm; export CUDA_VISIBLE_DEVICES=0' 'FAILED driver' 'nvidia-smi'
expect 'nvidia; card 0x10de nouveau' 'FAILED kernel-module' 'nouveau'
expect 'radeon empty; nodes 660 kfd dri/renderD129' 'FAILED nodes' 'sudo usermod -aG video nobody'
expect 'radeon empty; nodes 666 kfd; nodes 660 dri/renderD129' 'FAILED nodes' 'may not open /dev/dri/renderD129'
expect 'radeon empty; nodes 666 dri/renderD129; mount -t tmpfs -o nodev tmpfs /dev/shm
    mknod -m 666 /dev/shm/kfd c 1 3; ln -s /dev/shm/kfd /dev' 'FAILED nodes' 'SELinux'
expect 'radeon rocm; mount -t tmpfs -o ro tmpfs /tmp' 'FAILED tmp' 'clCreateCommandQueue failed with OpenCL error -6'
expect 'card 0x1002 amdgpu; mount -t tmpfs tmpfs /opt; mkdir -p /opt/rocm/lib; touch /opt/rocm/lib/libamdocl64.so' \
    'FAILED icd' 'echo /opt/rocm/lib/libamdocl64.so | sudo tee'
expect "export MOCK_DRIVER=gpu OCL_ICD_FILENAMES=$work/lib/libnvidia-opencl.so.1" 'FAILED loader' 'do not get Mock card'
expect 'card 0x8086 i915' 'WARNING gpu' 'apt install intel-opencl-icd'

expect : 'FAILED tmp' 'ProtectSystem=strict leaves it without a writable /tmp' --unit ./boinc-client.service
expect 'mount -t tmpfs tmpfs /etc/systemd/system; cp boinc-client.service /etc/systemd/system' \
    'FAILED tmp' 'from /etc/systemd/system/boinc-client.service' --unit boinc-client
printf '[Service]\nUser=daemon\n' >plain.service
expect 'radeon empty; nodes 660 kfd' 'FAILED groups' 'SupplementaryGroups=video' --unit ./plain.service
printf '[Service]\nUser=daemon\nDeviceAllow=char-drm rw\n' >drm.service
expect 'nvidia; integrated; nodes 660 dri/renderD128' 'FAILED devices' /dev/nvidiactl --unit ./drm.service

unit=$work/usr/lib/systemd/system/quern.service
systemd-analyze verify --recursive-errors=no $unit "${unit%.*}-nvidia.service" >log 2>&1 || fail "systemd does not accept our unit"
[[ ! -s log ]] || fail "systemd has remarks on our unit"
expect 'nvidia nvidiactl nvidia0' '' 'None of its settings' --unit $unit
expect 'radeon empty; nodes 660 kfd dri/renderD129' '' 'None of its settings' --unit $unit

quern cap 256M -- clinfo >log 2>&1
grep -qE 'Global memory size +268435456 ' log || fail "clinfo does not see the cap"
