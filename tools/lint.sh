#!/usr/bin/env bash
# Usage: lint.sh BUILD_TREE
# Runs every static check on the files that git knows, the quickest first. The tree must have its bindings.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."

set -x
/usr/bin/python3 -B -m tools.check_layers src
git ls-files -z '*.sh' '*.sbatch' .ci/run packaging/debian | xargs -0 shellcheck
tools/format.sh --check
# mypy needs mpi4py's types. Debian's package is only unpacked, since installing it would bring Open MPI.
mpi4py=$(/usr/bin/python3 -B -m tests.python.debian_mpi4py)
git ls-files -z '*.py' ':!tests' | PYTHONPATH=$mpi4py xargs -0 mypy
/usr/bin/python3 -B -m tools.tidy "$build"
