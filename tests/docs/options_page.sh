#!/usr/bin/env bash
# options_page.sh write|compare PRINTER: keeps docs/options.md equal to what PRINTER prints.
set -euo pipefail
page=$(dirname "$0")/../../docs/options.md
text=$("$2")
if [[ $1 == write ]]; then
  echo "$text" >"$page"
elif ! diff -u "$page" - <<<"$text"; then
  echo "docs/options.md is stale. Write it again: cmake --build build/emulated --target options_page"
  exit 1
fi
