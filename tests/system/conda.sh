#!/usr/bin/env bash
# Runs a study with `--sdm conda`, and compares it with a plain run. Needs conda on the PATH.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$root/run" "$root/tests/system/study.yaml" --sdm conda 2>conda.log || { tail -n 40 conda.log; exit 1; }
"$root/run" "$root/tests/system/study.yaml" --config results_dir=plain 2>plain.log
# Other builds of torch round differently, and training magnifies that.
"$root/.venv/bin/python" "$root/tests/system/compare.py" results/system plain/system 0.2
