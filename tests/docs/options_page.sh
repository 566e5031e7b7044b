#!/usr/bin/env bash
# options_page.sh write|compare PRINTER FILE: keeps FILE equal to what PRINTER prints.
set -euo pipefail
text=$("$2")
if [[ $1 == write ]]; then
  echo "$text" >"$3"
elif ! diff -u "$3" - <<<"$text"; then
  echo "$3 is stale. Write it again: cmake --build build/emulated --target options_page"
  exit 1
fi
