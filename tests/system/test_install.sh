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

# The library exports just what its header declares, and the example builds on it.
pc=$(find "$prefix" -name quern.pc -printf %h)
diff <(nm -D --defined-only --format=just-symbols "$pc/../libquern.so" | sort) \
    <(grep -oP '\bquern_\w+(?=\()' include/quern.h | sort)
if [[ $(nm -D "$pc/../libquern.so") != *__[at]san_* ]]; then
    read -ra flags < <(PKG_CONFIG_PATH=$pc pkg-config --cflags --libs quern)
    cc -std=c17 -Wall -Wextra -Werror share/doc/quern/examples/library/count_pairs.c "${flags[@]}" -o example
    [[ $(LD_LIBRARY_PATH=$pc/.. ./example | cut -d ' ' -f 1 | xargs) == '6 12 8' ]]
fi
