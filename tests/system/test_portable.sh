#!/bin/bash
# Tries the wheel and the tarball of BUILD/dist on a host that has only glibc 2.17, a shell, the oldest
# Python that quern supports, and PoCL. The host is a root folder of conda-forge's packages, without
# any file of this system. Run by `make test-wheel`.
#
#     tests/system/test_portable.sh BUILD
set -Eeuo pipefail
source=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/system/support.sh
source "$source/tests/system/support.sh"
trap 'echo "test_portable.sh: line $LINENO failed" >&2' ERR
python=3.9

fetch() {
    [[ -d $1/portable/host ]] || env -C "$1/portable/libraries" CONDA_OVERRIDE_GLIBC=2.17 \
        "$source/scripts/conda-create" --prefix "$1/portable/host" --relocate-prefix /host \
        python=$python pocl-cpu bash coreutils findutils grep sed
    "$1/portable/tools/bin/pip" download --quiet --no-cache-dir --dest "$1/portable/numpy" \
        --only-binary :all: --platform manylinux2014_x86_64 --python-version $python numpy
}

# lend FOLDER PLACE
lend() {
    mkdir -p "$root/$2"
    mount --rbind "$1" "$root/$2"
}

enter() {
    root=$1/portable/root
    mkdir -p "$root"
    mount -t tmpfs none "$root"
    lend "$1/portable/libraries/compiler/x86_64-conda-linux-gnu/sysroot/lib64" lib64
    lend "$1/portable/host" host
    lend "$1/portable/numpy" numpy
    lend "$1/dist" dist
    lend "$source" source
    lend /dev dev
    lend /proc proc
    lend /sys sys
    mkdir -p "$root"/{tmp,etc/OpenCL/vendors}
    ln -s host/bin "$root/bin"
    # It is a driver like any other, which the wheel's own loader has to find.
    echo /host/lib/libpocl.so.2 >"$root/etc/OpenCL/vendors/pocl.icd"
    exec unshare --root="$root" /bin/env -i PATH=/host/bin HOME=/tmp \
        /source/tests/system/test_portable.sh --on-host
}

try() {
    [[ $(python3 -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))') == 'glibc 2.17' ]]
    "$source/tests/system/test_pip.sh" --no-index --find-links /numpy /dist/*.whl
    work=/tmp
    python3 -m tarfile --extract /dist/*.tar.xz "$work"
    QUERN_LEDGER_DIR=$work/ledger run_demo "$work"/quern-*/quern "$work"/quern-*/examples/demo
    echo "The wheel and the tarball work on glibc 2.17."
}

case $1 in
--on-host) try ;;
--inside) enter "$2" ;;
*)
    build=$(realpath "$1")
    fetch "$build"
    restart_inside --mount "$build"
    ;;
esac
