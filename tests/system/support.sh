# shellcheck shell=bash
# What the test scripts share. They source it, and keep their log in $work/log.

show_logs() {
    cat "${work:?}/log"
}

fail() {
    echo "FAILED: $*" >&2
    show_logs >&2
    exit 1
}

# Starts the script anew as root of a namespace ($1 is --net or --mount), with --inside and the other arguments.
restart_inside() {
    local as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    exec unshare "${as_root[@]}" "$1" "$0" --inside "${@:2}"
}

# run_demo PROGRAM DEMO: an installed quern completes a copy of the demo, and finds the library of `quern cap`.
run_demo() {
    cp -r "$2" "${work:?}/demo"
    (cd "$work/demo" && "$1" run --quiet >/dev/null)
    [[ $(grep -c '"status": "P"' "$work/demo/results.txt") == 1 ]]
    [[ $(grep -c '"status": "C"' "$work/demo/results.txt") == 1 ]]
    "$1" cap 64M --json -- "$1" devices 2>/dev/null | grep -q '"in_force": true'
    rm -r "$work/demo"
}
