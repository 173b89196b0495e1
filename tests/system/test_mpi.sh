#!/bin/bash
# The jobs that divide, under Open MPI: the same bytes from any number of ranks, after kills and faults too.
# It takes quern and write_sources from the PATH. MPIRUN replaces the launcher's command line.
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"

# mpirun listens on every address, so it gets a network of its own that has only the loopback.
[[ ${1-} == --inside ]] || restart_inside --net
ip link set lo up

read -ra mpirun <<<"${MPIRUN:-mpirun --allow-run-as-root --oversubscribe --bind-to none \
--mca pml ob1 --mca btl self,vader}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export QUERN_LEDGER_DIR=$work/ledger
job=(pairs d r --bins log:0.01:1:20 --weights 1 --jackknife 3)

said() {
    grep -q -- "$1" log || fail "nothing said '$1'"
}

# Runs mpirun with these arguments, and wants the table of a lone process.
same() {
    "${mpirun[@]}" "$@" >got 2>log </dev/null || fail "status $? from $*"
    cmp -s got want || fail "another table from $*"
}

quern mock 9000 --region 0:30,0:30 -o d --quiet
quern mock 70000 --region 0:30,0:30 --seed 2 -o r --quiet
quern "${job[@]}" >want 2>log

for ranks in 1 2 3; do
    same -n $ranks quern "${job[@]}"
done

echo "Each rank works, and takes the next device"
POCL_DEVICES=basic quern "${job[@]}" >got 2>log # Compiles, or its rank would be late.
POCL_DEVICES="basic pthread" "${mpirun[@]}" -n 3 quern "${job[@]}" --json -o got >json 2>log </dev/null
cmp got want
[[ $(wc -l <json) == 1 && $(grep -oE '"rank [0-2]", ?"device": ?"[a-z]+[^"]*", ?"units": ?[1-9]' json |
    cut -d '"' -f 6 | uniq | wc -l) == 3 ]] || fail "$(cat json)"

# The stall holds the run at a known place for the signal.
for signal in KILL TERM; do
    echo "After SIG$signal, other numbers of ranks resume"
    QUERN_INJECT=stall:8000 "${mpirun[@]}" -n 2 sh -c 'echo $$ >>ranks; exec "$@"' rank \
        quern "${job[@]}" --checkpoint-every 0.01 >got 2>log </dev/null &
    until grep -q 'stalls after' log && grep -q 'checked by' log; do
        kill -0 $! || fail "it did not stall"
        sleep 0.05
    done
    xargs kill -$signal <ranks 2>/dev/null || true # mpirun may have ended the second already.
    rm ranks
    ! wait $! || fail "a killed run ended with status 0"
    same -n "$([[ $signal == KILL ]] && echo 3 || echo 1)" quern "${job[@]}"
    said "resuming from unit"
done

echo "A rank that errs rolls back, and one that keeps failing is left out"
same -n 1 quern "${job[@]}" : -n 1 env QUERN_INJECT=corrupt:1 quern "${job[@]}"
said "going back to unit"
same -n 1 quern "${job[@]}" : -n 1 env QUERN_INJECT=corrupt:always quern "${job[@]}"
said "going on without rank 1: .* failed 3 times"
same -n 1 quern "${job[@]}" : -n 1 env OCL_ICD_VENDORS=/nonexistent quern "${job[@]}"
said "going on without rank 1: .*OpenCL"

echo "The ranks of a task farm each do their own job, and those with the same job divide it"
small=(--bins log:0.01:1:5)
for seed in 3 4 5; do
    mkdir farm$seed
    quern mock 2000 --region 0:9,0:9 --seed $seed -o farm$seed/points --quiet
    quern pairs farm$seed/points "${small[@]}" --quiet | grep -v '^#' >want$seed
done
has_table() {
    grep -v '^#' "$1" | cmp -s - "$2" || fail "$1 is not the table of $2"
}
# shellcheck disable=SC2016 # Each rank's shell expands these.
"${mpirun[@]}" -n 4 sh -c 'cd farm$((3 + OMPI_COMM_WORLD_RANK % 2)) && exec "$@" >$OMPI_COMM_WORLD_RANK' rank \
    quern pairs points "${small[@]}" -o w --json 2>log </dev/null || fail "status $? from a farm"
has_table farm3/w want3
has_table farm4/w want4
[[ ! -s farm3/2 && ! -s farm4/3 ]] || fail "a rank that does not lead has printed"
grep -q '"rank 1".*"rank 3"' farm4/1 || fail "ranks 1 and 3 did not divide their job"
status=0
"${mpirun[@]}" -n 1 quern pairs gone "${small[@]}" : -n 1 quern pairs farm4/points "${small[@]}" -o w4 : \
    -n 1 sh -c 'cat farm5/points | "$@"' rank quern pairs /dev/stdin "${small[@]}" -o w5 >got 2>log </dev/null || status=$?
[[ $status == 2 ]] || fail "status $status from a farm with a bad job"
has_table w4 want4
has_table w5 want5
QUERN_MPI=off PMI_SIZE=2 quern pairs farm3/points "${small[@]}" -o w3 2>log >got
has_table w3 want3

echo "A survey's choices keep their bytes, also with the rows reversed and a small grant"
for seed in 1 2 3; do
    quern mock 12000 --region 0:20,0:20 --distance 900:1000 --seed $seed -o mock --quiet
    awk 'NR > 2 { print $0, NR * 7919 % 65521 }' mock >rows
    { echo ra dec distance bits && cat rows; } >forward$seed
    { echo ra dec distance bits && tac rows; } >backward$seed
done
choices=(--mode smu --bins lin:0:30:30 --mu-bins 50 --signed --mean-separations --min-theta 0.05
    --bits bits --split-above 10 --jackknife 3 --where 'ra > 1')
quern pairs forward{1,2,3} "${choices[@]}" >want 2>log
same -n 2 quern pairs backward{1,2,3} "${choices[@]}" --vram 10M

echo "Trial DMs divide too"
printf 'HDR_SIZE 4096\nFREQ 1420\nBW 2.5\nTSAMP 0.4\nNBIT 1\nNDIM 2\nNPOL 1\n' >v.dada
truncate -s 4096 v.dada
head -c 50000 /dev/urandom >>v.dada
job=(ffa v.dada --dm 39:41:0.25 --pmin 0.001 --pmax 0.0011 --snr 3 --bursts --bursts-snr 3 --ffa-every 2)
quern "${job[@]}" >want 2>log
(($(wc -l <want) > 10)) || fail "it found too little to compare"
same -n 2 quern "${job[@]}"

echo "So do the rows of a scan, and its candidates"
write_sources
for words in 'gamma a.fits --weights W --freq 205.432:205.433 --f1dot -3.5e-13:-2.5e-13 --candidates 1' \
    'waves H1.sft L1.sft --ra 1rad --dec 0.5rad --ref-time 1e9 --freq 100.0099:100.0101:1e-6 --f1dot -2.01e-9:-1.99e-9:2e-12 --f2dot 1e-15'; do
    read -ra job <<<"$words"
    quern "${job[@]}" >want 2>log
    grep -qE '^(1,205.432|100.0(10000|09999))' want || fail "it missed the pulsar"
    same -n 2 quern "${job[@]}"
done

echo "So do a Fourier search's three phases"
job=(fourier beam.fil --dm 0:200:50 --zmax 2 --freq 2:20 --fold 2)
quern "${job[@]}" >want 2>log
grep -qE '^0,(4.000|3.999)' want || fail "it missed the pulsar"
same -n 2 quern "${job[@]}"

echo "Bad input is reported once"
status=0
"${mpirun[@]}" -n 3 quern pairs d gone --bins lin:0:1:5 >got 2>log </dev/null || status=$?
[[ $status == 2 && $(grep -c 'cannot read gone' log) == 1 ]] || fail "status $status"
