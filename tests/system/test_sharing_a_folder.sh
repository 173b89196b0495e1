#!/bin/bash
# A work folder with bind-mounted files, and one that root or a group also uses. It takes quern from
# the PATH. The users' ids need not exist, and that part needs root.
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"

[[ ${1-} == --inside ]] || restart_inside --mount "$EUID"

work=$(mktemp -d)
trap 'cd /; umount -q "$work"/mounted/*.txt || true; rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
export QUERN_LEDGER_DIR=$work/ledger
exec 3>&1 >log 2>&1
show_logs() { cat "$work/log" >&3; }

count_results() {
    [[ $(wc -l <results.txt) == "$1" ]] || fail "$PWD has not $1 results"
}

# As `docker run -v` mounts single files. A long work file cannot be shortened safely there.
mkdir mounted
printf 'PRP=521\nPRP=607\n' >host-work
touch host-out mounted/{worktodo,o}.txt
mount --bind host-work mounted/worktodo.txt
mount --bind host-out mounted/o.txt
cd mounted
quern run || fail "a mounted work file"
[[ ! -s ../host-work ]] || fail "the host's file still has its lines"
printf '#%5000s\nPRP=127\n' '' >../host-work
quern run || fail "a long mounted work file"
[[ $(tail -n 1 ../host-work) == '#done  ' ]] || fail "the line is not marked as done"
count_results 3
quern mock 300 -o o.txt || fail "a mounted output"
(($(wc -l <../host-out) >= 300)) || fail "the host's file lacks the output"
cd ..

if [[ $2 != 0 ]]; then
    echo "SKIP the users, since only root can be them" >&3
    exit
fi

# The other users may reach neither the build nor its caches.
cp "$(command -v quern)" quern
mkdir -m 1777 home
as() {
    setpriv --reuid="$1" --regid=61000 --clear-groups env HOME="$work/home" QUERN_CACHE_DIR= \
        POCL_CACHE_DIR="$work/home/pocl" LSAN_OPTIONS=detect_leaks=0 OCL_ICD_VENDORS=/etc/OpenCL/vendors \
        "$work/quern" "${@:2}"
}

# Root's run is killed in a service's folder. An earlier release also left files that are root's.
install -d -o 61001 -g 61000 service
cd service
as 61001 add -- prp 521
echo PRP=127 >worktodo.txt
QUERN_INJECT=stall:100 quern run --max-tasks 1 --checkpoint-every 0.01 --slice 0.0001 &
until grep -q 'stalls after' ../log; do sleep 0.02; done
kill -KILL $!
wait $! || true
until flock -n checkpoints/prp-521.lock true; do sleep 0.02; done
[[ $(find . -user root -not -name worktodo.txt) == '' ]] || fail "root has left files of its own"
touch checkpoints/{prp-521.ckpt.new,results.txt.lock}
chown root checkpoints/*
exec 4>>worktodo.txt # As a feeder of root's does.
as 61001 run 4>&- || fail "root's files block the owner"
count_results 2
[[ ! -s worktodo.txt ]] || fail "the line of root's work file stays"
printf 'PRP=607\nPRP=12' >&4
as 61001 run 4>&-
count_results 3
echo 79 >&4
exec 4>&-
as 61001 run
as 61001 run
count_results 4
grep -q '"exponent": 1279' results.txt || fail "a line that came in two parts was lost"
cd ..

install -d -m 2775 -g 61000 group
cd group
umask 002
as 61001 add -- prp 521
as 61002 add -- prp 607 || fail "a second member cannot add a job"
as 61001 run --max-tasks 1
as 61002 add -- prp 127
as 61002 status
count_results 2
as 61002 cancel 3 || fail "a second member cannot change the queue"
echo "a folder can be mounted into and shared" >&3
