#!/bin/bash
# The installed program must work with no file of the source tree at hand.
set -euo pipefail
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT

cmake --install "$1" --prefix "$prefix" >/dev/null
cd "$prefix"
[[ $(bin/quern prp 521 --quiet) == '2^521 - 1 is a probable prime' ]]
[[ -f share/doc/quern/examples/demo/worktodo.txt ]]
bin/quern cap 64M --json -- bin/quern devices 2>/dev/null | grep -q '"in_force": true'
grep -qx "ExecStart=$prefix/bin/quern run --watch --dir /var/lib/quern" lib/systemd/system/quern.service
