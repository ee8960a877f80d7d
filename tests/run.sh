#!/usr/bin/env bash
# Installs what is missing, builds, and runs the unit, simulator and end-to-end tests.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1-} == -h || ${1-} == --help ]]; then
    cat <<'TEXT'
Usage: tests/run.sh [CTEST ARGUMENT...]

  tests/run.sh              everything
  tests/run.sh -L sim       one kind: unit, sim or e2e
  tests/run.sh -R seams -V  one program, with its output
TEXT
    exit
fi

deploy/setup.sh run test
cmake -S . -B build -DROAM_TESTS=ON -DROAM_WERROR=ON >/dev/null
cmake --build build --parallel "$(nproc)"
# End-to-end tests mostly wait, so more of them run at once than there are cores.
ctest --test-dir build --output-on-failure --no-tests=error --timeout 600 \
    --parallel "$(($(nproc) + 1))" "$@"
