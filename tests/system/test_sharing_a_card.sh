#!/bin/bash
# Users share a card with no set-up, on a host whose /run/lock is root's. It takes quern from the PATH
# and the build folder as its argument. The users' ids need not exist, and it needs root.
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"

if ((EUID != 0)); then
    echo "SKIP the users of a card, since only root can be them"
    exit
fi
[[ ${1-} == --inside ]] || restart_inside --mount "$(realpath "$1")"

work=$(mktemp -d)
trap 'cd /; rm -rf "$work"' EXIT
chmod 1777 "$work"
cd "$work"
exec 3>&1 >log 2>&1
show_logs() { cat "$work/log" >&3; }

[[ ! -d /run/lock ]] || mount -t tmpfs -o mode=755 tmpfs /run/lock
mount -t tmpfs -o mode=1777 tmpfs /dev/shm
cp "$(command -v quern)" "$2"/{libquern-cap.so,tests/libcounting_driver.so} .
unset QUERN_LEDGER_DIR
export POCL_MEMORY_LIMIT=1 POCL_MAX_PTHREAD_COUNT=1 OCL_ICD_VENDORS=/etc/OpenCL/vendors \
    HOME=$work QUERN_CACHE_DIR='' POCL_CACHE_DIR=$work/pocl POCL_WORK_GROUP_SPECIALIZATION=0
umask 0
as() {
    POCL_CACHE_DIR=$work/pocl$1 setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}"
}
await_claims() {
    for _ in {1..300}; do
        [[ $(./quern devices | grep -c "$1") != "$2" ]] || return 0
        sleep 0.02
    done
    touch go
    fail "the ledger has not $2 claims that say '$1'"
}

# The eight counts could use 1.9 GB. The driver adds up what they have allocated at one time.
job=(pairs d d --allow shared --bins log:0.01:1:20 --jackknife 400)
./quern mock 3000 --region sphere -o d
as 61001 ./quern "${job[@]}" --dir alone >want
as 61002 ./quern "${job[@]}" --dir warm >/dev/null
head -c 16 /dev/zero >totals
counts=()
for i in {1..8}; do
    as $((61001 + i % 2)) env LD_PRELOAD="$work/libcounting_driver.so" ./quern "${job[@]}" --dir "$i" >"got$i" &
    counts+=($!)
done
for i in {1..8}; do
    wait "${counts[i - 1]}" || fail "a count failed"
    cmp want "got$i" || fail "a count is wrong"
done
read -r _ peak < <(od -A n -t d8 totals)
echo "two users had at most $((peak >> 20)) MiB of a device of 1 GiB" >&3
((peak > 200 << 20 && peak <= 960 << 20)) || fail "that is not within the device"
! grep warning log || fail "a job has warned"

# The first user logs out of a host with RemoveIPC=yes, while a job of the second has the memory.
as 61002 ./quern cap 600M -- sh -c 'until test -e go; do sleep 0.02; done' &
await_claims holds 1
find /dev/shm -user 61001 -delete
as 61001 ./quern cap 600M -- test -e go &
waiter=$!
await_claims 'waits for' 1

# A container's clock may be set back. Its job keeps its turn all the same.
if unshare --time --monotonic -1 true; then
    back=$(($(cut -d . -f 1 /proc/uptime) / 2))
    unshare --time --fork --monotonic "-$back" ./quern cap 900M -- true &
    await_claims 'waits for' 2
    ! timeout 1 ./quern cap 100M -- true || fail "a small job has passed a large one"
fi
touch go
wait "$waiter" || fail "two jobs had 600 MiB each"
wait
