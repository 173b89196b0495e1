#!/bin/bash
# Debian's BOINC client runs a `genefer -p` task and a `pairs` task, and suspends and resumes each.
#
#     test_boinc.sh BUILD     after test-long has unpacked the client there; quern is on the PATH
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"

# The client gets a network of its own that has only the loopback.
[[ ${1-} == --inside ]] || restart_inside --net "$(realpath "$1")"
ip link set lo up
PATH=$2/boinc/usr/bin:$PATH
sample=$(realpath "$(dirname "$0")/../../examples/boinc/app_info.xml")
work=$(mktemp -d)
client=
trap '[[ -z $client ]] || kill $client; wait; rm -rf "$work"' EXIT
cd "$work"
export QUERN_LEDGER_DIR=$work/ledger
url=http://127.0.0.1:9/
project=projects/127.0.0.1_9

show_logs() {
    tail -n 30 log slots/*/stderr.txt
}

# Waits up to two minutes for the command to succeed.
await() {
    for _ in $(seq 600); do
        "$@" 2>/dev/null && return
        sleep 0.2
    done
    fail "never: $*"
}

mkdir -p $project
cp "$(command -v quern)" $project/genefer
cp "$(command -v quern)" $project/quern
quern mock 25000 --quiet -o $project/points
pairs="pairs in.txt --bins lin:0:90:30 -o out.txt"
quern pairs $project/points --bins lin:0:90:30 -o wanted --quiet --dir alone >/dev/null

# The client names no maker for a coprocessor that is declared by hand, so quern takes the CPU.
device=declared
sed "s/NVIDIA/$device/; s/OCLcudaGFN20/test/; /<\/app_info>/d" "$sample" >$project/app_info.xml
cat >>$project/app_info.xml <<END
<file_info><name>quern</name><executable/></file_info>
<app><name>pairs</name></app>
<app_version><app_name>pairs</app_name><version_num>414</version_num><api_version>7.20.5</api_version>
<file_ref><file_name>quern</file_name><main_program/></file_ref></app_version>
</app_info>
END
printf '<account>\n<master_url>%s</master_url>\n<authenticator>x</authenticator>\n</account>\n' $url >account_127.0.0.1_9.xml
cat >cc_config.xml <<END
<cc_config><options>
<no_info_fetch>1</no_info_fetch><dont_contact_ref_site>1</dont_contact_ref_site>
<skip_cpu_benchmarks>1</skip_cpu_benchmarks><ncpus>4</ncpus>
<coproc><type>$device</type><count>1</count><device_nums>0</device_nums><peak_flops>1e12</peak_flops></coproc>
</options></cc_config>
END
cat >global_prefs_override.xml <<END
<global_preferences>
<suspend_cpu_usage>0</suspend_cpu_usage><run_if_user_active>1</run_if_user_active>
<run_gpu_if_user_active>1</run_gpu_if_user_active><leave_apps_in_memory>1</leave_apps_in_memory>
<disk_interval>1</disk_interval><disk_min_free_gb>0.01</disk_min_free_gb>
</global_preferences>
END

file_ref() {
    echo "<file_ref><file_name>$1</file_name><open_name>$2</open_name></file_ref>"
}

# For a name, its app, plan class and command line, and the references to its inputs and its outputs.
task() {
    cat <<END
<workunit><name>$1</name><app_name>$2</app_name><version_num>414</version_num><command_line>$4</command_line>
<rsc_fpops_est>1e11</rsc_fpops_est><rsc_fpops_bound>1e18</rsc_fpops_bound>
<rsc_memory_bound>1e9</rsc_memory_bound><rsc_disk_bound>1e8</rsc_disk_bound>$5</workunit>
<result><name>$1</name><wu_name>$1</wu_name><state>2</state><platform>x86_64-pc-linux-gnu</platform>
<version_num>414</version_num><plan_class>$3</plan_class><report_deadline>$((EPOCHSECONDS + 900000))</report_deadline>
$6</result>
END
}

{
    echo "<client_state><project><master_url>$url</master_url></project>"
    echo "<file><name>points</name><nbytes>$(stat -c %s $project/points)</nbytes><status>1</status></file>"
    for name in line proof counts; do
        echo "<file><name>$name</name><max_nbytes>1e7</max_nbytes><status>0</status><upload_url>$url</upload_url></file>"
    done
    task prime genefer20 test "-p -n 12 -b 1536 -f gproof" "" "$(file_ref line results.txt)$(file_ref proof gproof.proof)"
    task galaxies pairs "" "$pairs" "$(file_ref points in.txt)" "$(file_ref counts out.txt)"
    echo "<user_network_request>3</user_network_request></client_state>"
} | sed 's/></>\n</g' >client_state.xml

# The tasks crawl until both have been paused, so that no host can finish one before that.
touch crawl
CRAWL_WHILE=$work/crawl LD_PRELOAD=$2/tests/libailing_driver.so boinc --allow_multiple_clients >log 2>&1 &
client=$!

said() {
    grep -qs -- "$1" slots/*/stderr.txt
}

has_progress() {
    boinccmd --get_tasks | awk -v name="$1" '$1 == "name:" { ours = $2 == name }
        ours && /CPU time at last checkpoint/ && $NF > 0 { saved = 1 } ours && /fraction done/ && $NF > 0 { done = 1 }
        END { exit !(saved && done) }'
}

# A task on a coprocessor is told to quit, and another to wait.
pause() {
    await has_progress "$1"
    boinccmd --task $url "$1" suspend
    await said "BOINC: <$3/>"
    await said "$2.*: stopped; the same command goes on"
    boinccmd --task $url "$1" resume
    await said "$2.*: resuming from"
}

pause galaxies pairs- suspend &
pause prime gfn- quit
wait $! || exit 1
rm crawl

has_ended() {
    (($(grep -c 'Computation for task' log) == 2))
}
await has_ended
boinccmd --get_tasks >tasks
(($(grep -c 'exit_status: 0' tasks) == 2)) || fail "$(cat tasks)"
! grep -iE 'absent|exited with' log || fail "the client complained"
cmp wanted $project/counts || fail "the counts differ"
# These are genefer's own.
grep -qxE '1536\^\{2\^12\} \+ 1 is composite, res64 = FE582A07D6078A6D, old64 = 1292E89AFA42EC48, pkey = 5BA80F7B726F6F39, time = [0-9:]+\.' $project/line ||
    fail "$(cat $project/line)"
sha256sum $project/proof | grep -q ^b179b5b99fd1a27c112cc4f1d372c96da29e5ae93dbb905af169e7e64d9ca2d7 || fail "the proof differs"
echo "BOINC's client ran both tasks"
