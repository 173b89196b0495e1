#!/bin/bash
# Runs the `sh` blocks of the README and the manual, each page in a folder of its own with made-up
# input files. A page's first `xml` block is its app_config.xml. The line before a block may say:
#
#     <!-- for a GPU -->        its jobs are only read and checked with their files, by `quern add`
#     <!-- not run: WHY -->     it needs more than a test may take
#
#     tests/system/test_docs.sh BUILD
set -euo pipefail
build=$(realpath "$1")
source=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export QUERN_LEDGER_DIR=$work/ledger

# The man page and the manual list the same exit statuses and variables, and those that are read.
quern manual "$work/manual"
in_man_page=$(sed -nE 's/^\\fB([0-9][^\\]*|QUERN_\w+)\\fR$/\1/p' "$work/manual/man1/quern.1" | sort)
diff <(echo "$in_man_page") <(sed -nE 's/^\| \W?([0-9][^|]*|QUERN_\w+)\W? \|.*/\1/p' "$source/docs/usage.md" | sort)
diff <(grep QUERN_ <<<"$in_man_page") \
    <(grep -rhoE '"QUERN_\w+"' "$source"/src/{run/environment.c,run/cluster.c,device} | tr -d '"' | sort -u)

mkdir "$work/inputs"
cd "$work/inputs"
"$build/tests/write_examples"
for name in galaxies.{fits,csv} randoms.{fits,csv}; do
    quern mock 2000 --seed ${#name} --quiet -o "$name"
done
printf '#!/bin/sh\n' | tee my-gpu-job >gpuowl
chmod +x my-gpu-job gpuowl
echo '<app_config/>' >app_config.xml

quern_for_a_gpu() {
    case $1 in
    add | cap | doctor | status) command quern "$@" ;;
    run | top | stress) command quern "$@" --help ;;
    *) command quern add -- "$@" ;;
    esac
}
export -f quern_for_a_gpu

blocks=0
for page in "$source"/README.md "$source"/docs/{,internals/}*.md; do
    folder=$work/$(basename "$page")
    cp -r "$work/inputs" "$folder"
    cd "$folder"
    awk '/^```xml/ && !seen++ { file = "app_config.xml"; next }
        /^```sh/ && before !~ /^<!-- not run: ./ {
            file = sprintf("line-%04d.sh", NR)
            if (before == "<!-- for a GPU -->") print "quern() { quern_for_a_gpu \"$@\"; }" >file
            next }
        /^```/ { file = "" }
        file { print >file }
        { before = $0 }' "$page"
    for block in line-*.sh; do
        [[ -f $block ]] || continue
        bash -ex "$block" >"$work/said" 2>&1 ||
            { cat "$work/said" && echo "$page: the block at ${block%.sh} has failed" && exit 1; }
        ((++blocks))
    done
    rm -r "$folder"
done
echo "$blocks blocks have run"
((blocks > 10))
