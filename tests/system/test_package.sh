#!/bin/bash
# Installs quern outside the checkout, from its package and from a clone, and uses each as a new user
# would. The clone is built without MPI, CFITSIO and VkFFT. Run by `make test-long`.
#
#     tests/system/test_package.sh BUILD
set -euo pipefail
# shellcheck source=tests/system/support.sh
source "$(dirname "$0")/support.sh"
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "test_package.sh: line $LINENO failed" >&2' ERR
set -E

run_example() {
    run_demo "$1/bin/quern" "$1/share/doc/quern/examples/demo"
}

# The offers for the last word.
offers() {
    local COMP_WORDS=(quern "$@") COMP_CWORD=$# COMPREPLY=()
    trap - ERR     # It would report each search that finds nothing.
    _quern || true # Out of the reach of `set -e`, as in a user's shell.
    echo "${COMPREPLY[*]}"
}

rm -f "$build"/quern_*.deb
make -s deb BUILD="$build" >/dev/null
package=("$build"/quern_*.deb)
apt-get install -qq --simulate "${package[0]}" >/dev/null
for library in libc6 libglib2.0-0 libgmp10 libopencl1 libsqlite3-0 liberfa1; do
    dpkg-deb -f "${package[0]}" Depends | grep -q "$library"
done
dpkg-deb -x "${package[0]}" "$work/root"
usr=$work/root/usr
run_example "$usr"
grep -qx 'ExecStart=/usr/bin/quern run --watch --dir /var/lib/quern' "$usr/lib/systemd/system/quern.service"

# Each command has a page, with all that its help names.
for command in '' $("$usr/bin/quern" --help | sed -n '/^Commands/,/^$/s/^  \([a-z0-9]*\) .*/\1/p'); do
    MANWIDTH=200 man --warnings -M "$usr/share/man" "quern${command:+-}$command" >"$work/page" 2>"$work/warnings"
    [[ ! -s $work/warnings ]]
    "$usr/bin/quern" ${command:+"$command"} --help | grep -oE '^  -[-a-zA-Z0-9]+' >"$work/options"
    while read -r option; do
        grep -q -- " $option" "$work/page"
    done <"$work/options"
done

# shellcheck source=/dev/null
source "$usr/share/bash-completion/completions/quern"
[[ $(offers pai) == pairs ]]
[[ $(offers --dir run st) == 'status stress' ]]
[[ $(offers prp 127 --it) == --iters ]]
[[ $(offers pairs --it) == '' ]]
[[ $(offers prp --device g) == gpu ]]
[[ $(offers prp --device = g) == gpu ]]
[[ $(offers pairs -o '') == '' ]]
[[ $(offers add -- gam) == gamma ]]
[[ $(offers add -- gamma --f1) == --f1dot ]]
[[ $(offers add --exec -- ./job --d) == '' ]]
[[ $(offers cap 4G -- mktem) == mktemp* ]]
[[ $(offers bench ff) == ffa ]]

git clone -q "file://$PWD" "$work/clone"
make -s -C "$work/clone" install BUILD=build PREFIX="$work/local" \
    CMAKE_FLAGS='-DQUERN_MPI=OFF -DQUERN_FITS=OFF -DQUERN_VKFFT=OFF -DQUERN_WERROR=ON -DCMAKE_BUILD_TYPE=None' \
    >/dev/null
rm -rf "$work/clone"
[[ $(ldd "$work/local/bin/quern") != *@(libmpi|libcfitsio)* ]]
run_example "$work/local"
(cd "$work" && "$build/tests/write_sources")
[[ $("$work/local/bin/quern" gamma "$work/a.fits" --freq 100:101 --dir "$work" 2>&1 || true) == *CFITSIO* ]]
[[ $("$work/local/bin/quern" bench waves 2>&1 || true) == *"without VkFFT"* ]]
