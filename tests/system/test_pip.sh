#!/bin/bash
# Installs quern into a fresh virtual environment outside the checkout, and there runs the README's
# Python example and the demo. The arguments are those of `pip install`.
#
#     tests/system/test_pip.sh "git+file://$PWD"
set -Eeuo pipefail
source=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/system/support.sh
source "$source/tests/system/support.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "test_pip.sh: line $LINENO failed" >&2' ERR
unset QUERN_LIBRARY PYTHONPATH
export QUERN_LEDGER_DIR=$work/ledger

python3 -m venv "$work/venv"
bin=$work/venv/bin
"$bin/pip" install --quiet --disable-pip-version-check "$@"
cd "$work"

# shellcheck disable=SC2016 # The backticks are Markdown's.
sed -n '/^```python$/,/^```$/{/^```/!p}' "$source/README.md" >example.py
grep -q 'import quern' example.py
"$bin/python" example.py >/dev/null
run_demo "$bin/quern" "$source/examples/demo"

# The command passes the program's status on, and lets a child die of a broken pipe.
status=0
"$bin/quern" prp --no-such-option 2>/dev/null || status=$?
((status == 2))
ignored=$("$bin/quern" cap 64M -- sed -n 's/^SigIgn:\s*//p' /proc/self/status 2>/dev/null)
(((16#$ignored & 1 << ($(kill -l PIPE) - 1)) == 0))

"$bin/pip" uninstall --quiet --yes quern
[[ -z $(find "$work/venv" -iname '*quern*') ]]
