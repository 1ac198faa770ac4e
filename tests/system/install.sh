#!/usr/bin/env bash
# Installs a wheel, and then the last commit by its git URL, each in a new environment without
# torch, and runs a study and a fit in a folder with a space in its name.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$root"

for source in "$scratch"/driftlab-*.whl "git+file://$root"; do
    place=$(mktemp -d "$scratch/a folder XXXX")
    python3 -m venv "$place/new env"
    "$place/new env/bin/python" -m pip install --quiet "$source"
    driftlab="$place/new env/bin/driftlab"
    "$driftlab" init "$place/my study"
    cd "$place/my study"
    "$driftlab" run 2>&1 | grep --fixed-strings "[network] extra" || [ "${PIPESTATUS[1]}" = 0 ]
    sed -i.original -e '/^  network:/d' -e 's/\[network, /[/' config/config.yaml
    "$driftlab" run --config replicates=2 2>run.log || { tail -n 40 run.log; exit 1; }
    "$driftlab" status config/config.yaml --config replicates=2 | grep " cells: "
    "$driftlab" simulate --drift="-x" --dt 0.01 -n 1e4 -o "a series.csv"
    "$driftlab" fit "a series.csv" --report "a fit.html" | grep "Stable point"
    echo "Works from $source"
done
