#!/bin/bash
# The queue on a disk that really fills up. It takes quern from the PATH.
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"

[[ ${1-} == --inside ]] || restart_inside --mount

work=$(mktemp -d)
trap 'cd /; kill $(jobs -p) 2>/dev/null || true; wait; umount "$work/disk"; rm -rf "$work"' EXIT
mkdir "$work/disk"
mount -t tmpfs -o size=2m none "$work/disk"
cd "$work/disk"
export QUERN_LEDGER_DIR=$work/ledger
log=$work/log

fill() {
    ! cat /dev/zero >>filler 2>/dev/null
}

# Waits until the process $! has said it.
await() {
    until grep -q "$1" "$log"; do
        kill -0 $! || fail "it ended without saying: $1"
        sleep 0.01
    done
}

# Fills the disk while the worker is suspended in mid-job.
fill_under_run() {
    local worker
    await 'transform of'
    until quern status --json | grep -q activity; do sleep 0.01; done
    worker=$(quern status --json | grep -oE '"pid": [0-9]+' | sed -n '1s/.* //p')
    kill -STOP "$worker"
    fill
    kill -CONT "$worker"
}

expect_status() {
    local want=$1 status=0
    shift
    "$@" || status=$?
    ((status == want)) || fail "$*: status $status, not $want"
}

expect_results() {
    [[ $(grep -o '"exponent": [0-9]*' results.txt | cut -d ' ' -f 2 | xargs) == "$*" &&
    $(wc -l <results.txt) == "$#" ]] || fail "the results are not $*: $(cat results.txt)"
}

# Nothing can be added or started, and the queue can still be read.
quern add -- prp 44497 >/dev/null
echo PRP=127 >worktodo.txt
fill
expect_status 5 quern add -- prp 521 2>"$log"
grep -q 'free some disk space' "$log" || fail "add did not say why"
expect_status 5 quern run 2>"$log"
grep -q 'free some disk space' "$log" || fail "run did not say why"
[[ $(quern status) == "2 waiting"* ]] || fail "status failed"
rm filler

# A result that can be written nowhere is printed, and the next run records it.
: >"$log"
quern run --max-tasks 1 --no-proof 2>>"$log" &
fill_under_run
expect_status 5 wait $!
grep -q '"status": "P", "exponent": 44497' "$log" || fail "the result was not shown"
rm filler
quern run --max-tasks 1 >/dev/null 2>"$log" || fail "the next run failed"
expect_results 44497 127

# A disk that is full for a moment costs nothing of a proof; one that stays full costs some power.
for patience in 120 1; do
    mkdir "$patience"
    quern prp 9689 --dir "$patience" --proof-power 5 --iters 5000 >/dev/null 2>"$log"
    fill
    quern prp 9689 --dir "$patience" --proof-power 5 --stall-timeout "$patience" >/dev/null 2>"$log" &
    await 'until a residue for its proof can be written'
    ((patience > 1)) || await 'the proof will be of power'
    rm filler
    expect_status 0 wait $!
done
[[ -f 120/proof/9689-5.proof ]] || fail "a moment's full disk has cost the proof"
compgen -G '1/proof/9689-[1-4].proof' >/dev/null || fail "there is no proof of a lower power"
rm -r 120 1

# A service keeps the result until there is room.
quern add -- prp 44501 >/dev/null
quern add -- prp 521 >/dev/null
: >"$log"
quern run --watch --max-tasks 1 --no-proof >>"$log" 2>&1 &
fill_under_run
await 'waiting until it can be written'
rm filler
await '^2^521 - 1 is a probable prime'
(($(grep -c 'prp-44501: transform' "$log") == 1)) || fail "the work was done again"
expect_results 44497 127 44501 521

# A program that fills the disk itself fails, and holds up no other job.
quern add --exec -- head -c 5M /dev/zero >/dev/null
await 'failed: the disk is full after it printed'
quern add -- prp 607 >/dev/null
await '^2^607 - 1 is a probable prime'
echo "the queue outlasts a full disk"
