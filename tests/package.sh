#!/usr/bin/env bash
# A wheel, and the git URL, each install into a clean environment outside the checkout and run the main job.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" source
"${PYTHON:-python3}" -m pip wheel --quiet --no-deps --wheel-dir wheels ./source
"${PYTHON:-python3}" -m zipfile --list wheels/*.whl >contents
for file in sqlmine/py.typed LICENSE sqlmine/sql/trees/id3/gains.sql sqlmine/display/page.css; do
  grep -q "$file" contents || { echo "The wheel lacks $file" >&2; exit 1; }
done

for package in wheels/*.whl "git+file://$checkout"; do
  rm -rf environment sqlmine.duckdb
  "${PYTHON:-python3}" -m venv environment
  environment/bin/pip install --quiet "$package"
  environment/bin/sqlmine train source/examples/data/penguins.csv --target species >/dev/null
  environment/bin/sqlmine lesson penguins
  environment/bin/python - <<'PYTHON'
import duckdb
rows = "read_csv('source/examples/data/penguins.csv', nullstr = 'NA')"
query = f"SELECT avg((sqlmine_predict('penguins', p) = species)::INT) FROM {rows} p"
assert duckdb.connect("sqlmine.duckdb").execute(query).fetchall()[0][0] > 0.95

from sqlmine.algorithms import REGISTRY, classifier_named
assert all(map(classifier_named, REGISTRY))
PYTHON
  echo "Installed and ran $package"
done
