#!/bin/bash
# The link check must refuse each kind of dead link or path, and allow the rest.
# shellcheck disable=SC2016 # The backticks are Markdown's.
set -euo pipefail
command -v git >/dev/null || { echo 'skipped: the link check needs git' && exit 77; }
check=$1
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

cd "$tree"
mkdir -p docs/inner src/base scripts
touch src/base/a.c scripts/tool docs/inner/page.md
printf '%s\n' '# Other' '## `quern run`, version 1' '## Twice' '## Twice' '```' '# Comment' '```' >docs/other.md
echo '[dead](nowhere.md)' >untracked.md
git init -q 2>/dev/null
git add docs

expect() {
    local want=$1 got=allowed
    printf '%s\n' '# Own title' "${@:2}" >docs/inner/page.md
    "$check" "$tree" 2>said || got=refused
    [[ $got == "$want" ]] || { echo "${*:2} was $got" && cat said && exit 1; }
    [[ $got == allowed ]] || grep -q "^docs/inner/page.md:$#: " said ||
        { echo "the refusal of ${*:2} does not name its line" && cat said && exit 1; }
}

expect allowed '[a](../other.md), [b](#own-title) and [`c`](../../src/base/a.c)'
expect allowed '[a](../other.md#quern-run-version-1) and [b](../other.md#twice-1)'
expect allowed '[a](https://example.org/none.md#none)'
expect allowed '`src/base/`, `src/base/*.c`, `src/base/a.c:12` and `scripts/tool --flag`'
expect allowed '`build/none`, `[a](none.md)`, and `a`src/none`b`'
expect allowed '```' '[a](none.md) `src/none.c`' '```'
expect refused '[a](other.md)'
expect refused '[a](../other.md) and ![b](none.svg)'
expect refused '[a]: none.md'
expect refused '[a](#other)'
expect refused '[a](../other.md#twice-2)'
expect refused '[a](../other.md#comment)'
expect refused '[a](../other.md#quern)'
expect refused '```' '```' '[a](none.md)'
expect refused '`src/base/a.c` and `src/base/b.c`'
expect refused '`src/base/*.h`'
expect refused '`src/none/`'
expect refused '`scripts/none --flag`'
for folder in tests bench docs; do
    expect refused "\`$folder/none\`"
done
