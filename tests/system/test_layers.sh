#!/bin/bash
# The layer check must refuse each kind of forbidden include, and allow the rest.
set -euo pipefail
check=$1
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

expect() {
    local want=$1 file=$2 header=$3 got=allowed
    rm -rf "${tree:?}"/*
    mkdir -p "$tree/${file%/*}"
    echo "#include $header" >"$tree/$file"
    "$check" "$tree" 2>/dev/null || got=refused
    [[ $got == "$want" ]] || { echo "$file including $header was $got" && exit 1; }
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
