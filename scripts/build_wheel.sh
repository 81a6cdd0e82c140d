#!/usr/bin/env bash
# build_wheel.sh FOLDER: builds a wheel that carries the libraries it needs. See docs/install.md.
set -euo pipefail
folder=${1:?Usage: scripts/build_wheel.sh FOLDER}
plain=$(mktemp -d)
trap 'rm -rf "$plain"' EXIT
# So that the wheel asks no more of a system than the C library that it was built against.
export CXXFLAGS="${CXXFLAGS:-} -DFMT_HEADER_ONLY"
export LDFLAGS="${LDFLAGS:-} -static-libstdc++ -Wl,--as-needed"
scripts=$(dirname "$0")
python3 "$scripts/collect_licenses.py" "$plain/licenses"
python3 -m build --wheel -o "$plain" -Ccmake.define.PUSHPOP_BUNDLED_LICENSES="$plain/licenses" \
  "$scripts/.."
python3 -m auditwheel repair -w "$folder" "$plain"/*.whl
