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
