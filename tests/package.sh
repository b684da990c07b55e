#!/usr/bin/env bash
# Installs the last commit into a clean environment outside the checkout, and runs the main job there.
#   package.sh          from a wheel and from the git URL, with the newest dependencies and no extras
#   package.sh lowest   from a wheel, with the lowest versions that pyproject.toml allows
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

install_and_run() {
  rm -rf environment job
  "$python" -m venv environment
  environment/bin/pip install --quiet --no-compile "$@"
  mkdir job
  (cd job && ../environment/bin/python ../source/tests/main_job.py)
  echo "Installed and ran $*"
}

git clone --quiet "$checkout" source
"$python" -m pip wheel --quiet --no-deps --wheel-dir wheels ./source
wheel=$(echo wheels/*.whl)

if [[ ${1:-} == lowest ]]; then
  # Each lower bound becomes an exact version, so pip also fails on one that was never released.
  "$python" - >lowest.txt <<'PYTHON'
import tomllib
with open("source/pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = [project["optional-dependencies"][name] for name in ("plot", "postgres", "sklearn")]
for requirement in sum(extras, project["dependencies"]):
    assert ">=" in requirement, f"{requirement} has no lower bound"
    print(requirement.replace(">=", "=="))
PYTHON
  install_and_run "$wheel" --requirement lowest.txt
else
  "$python" -m zipfile --list "$wheel" >contents
  for file in sqlmine/py.typed LICENSE sqlmine/sql/trees/id3/gains.sql sqlmine/reports/page.css; do
    grep -q "$file" contents || { echo "The wheel lacks $file" >&2; exit 1; }
  done
  install_and_run "$wheel"
  install_and_run "git+file://$checkout"
fi
