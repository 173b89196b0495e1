#!/bin/bash
# The layer check must refuse each kind of forbidden include, and allow the rest.
set -euo pipefail
check=$1
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

expect() {
    local want=$1 file=$2 line=$3 got=allowed
    rm -rf "${tree:?}"/*
    mkdir -p "$tree/${file%/*}"
    [[ $line == [\"\<]* ]] && line="#include $line"
    echo "$line" >"$tree/$file"
    "$check" "$tree" 2>/dev/null || got=refused
    [[ $got == "$want" ]] || { echo "$file with $line was $got" && exit 1; }
}

expect allowed task/a.c '"device/stream.h"'
expect allowed device/a.c '<CL/cl.h>'
expect allowed workloads/one/a.c '"workloads/one/a.h"'
expect allowed workloads/list.c '"workloads/one/a.h"'
expect refused device/a.c '"task/loop.h"'
expect refused base/a.h '"../cli/session.h"'
expect refused task/a.c '<CL/cl.h>'
expect refused residue/a.c '"device/opencl.h"'
expect refused workloads/one/a.c '"workloads/two/a.h"'
expect refused elsewhere/a.c '"base/error.h"'

expect allowed os/linux/a.c '<unistd.h>'
expect allowed os/linux/a.c 'g_thread_try_new(name, run, data, NULL);'
expect allowed base/a.c '"os/os.h"'
expect allowed base/a.c '<stdint.h>'
expect allowed base/a.c '<glib/gstdio.h>'
expect allowed cap/preload/a.c '<dlfcn.h>'
expect allowed queue/service.c '<sys/un.h>'
expect refused os/linux/a.c '"base/error.h"'
expect refused os/os.h '<sys/types.h>'
expect refused base/a.c '<unistd.h>'
expect refused base/a.c '"unistd.h"'
expect refused base/a.c '<sys/time.h>'
expect refused base/a.c '<glib-unix.h>'
expect refused queue/a.c '<sys/un.h>'
expect refused doctor/probe.c '<sys/wait.h>'
expect refused task/a.c 'g_thread_try_new(name, run, data, NULL);'
