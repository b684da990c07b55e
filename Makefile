PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
OLD_DUCKDB := .cache/duckdb-1.5
DBT := .cache/dbt
TRINO := .cache/trino
PYTEST := $(BIN)/python -m pytest -q -n auto --dist worksteal

.PHONY: demo course test test-manual test-accuracy test-accuracy-full test-engines test-spark-full test-spark-connect test-spark-connect-quick test-trino test-dbt test-soak test-package test-lowest test-duckdb-1.5 lint benchmark benchmark-defaults

demo: .venv/.installed
	@$(BIN)/python examples/penguins.py

course: $(READY)
	$(BIN)/python examples/course/write_sql.py

test: $(READY)
	$(PYTEST)

test-manual: $(READY)
	$(PYTEST) -m manual

test-accuracy: $(READY)
	$(PYTEST) -m accuracy

test-accuracy-full: $(READY)
	$(PYTEST) -m accuracy_full

test-engines: $(READY)
	$(PYTEST) -m 'postgres or spark'

test-spark-full: $(READY)
	$(PYTEST) -m 'spark or spark_full'

test-spark-connect: $(READY)
	$(PYTEST) -m spark --spark-connect=local

test-spark-connect-quick: $(READY)
	$(BIN)/python -m pytest -q -m spark --spark-connect=local tests/engines/test_spark.py -k 'data_frames or no_files'

# One process, and so one server. It needs Java 17, and micromamba to fetch Trino (750 MB).
test-trino: $(READY) $(TRINO)/opt/trino-server
	$(BIN)/python -m pytest -q -m trino

test-dbt: $(READY) $(DBT)/.ready
	$(BIN)/python -m pytest -q -m dbt tests/integrations

test-soak: $(READY)
	SQLMINE_SOAK=full $(BIN)/python -m pytest -q -m '' tests/duck/test_soak.py tests/engines/test_postgres_soak.py

test-duckdb-1.5: $(READY) $(OLD_DUCKDB)
	PYTHONPATH=$(abspath $(OLD_DUCKDB)) $(PYTEST) tests/shared tests/duck tests/stored tests/files tests/api tests/evaluation/test_metrics.py
	PYTHONPATH=$(abspath $(OLD_DUCKDB)) $(PYTEST) -m old_duckdb

test-package:
	PYTHON=$(PYTHON) tests/package.sh

test-lowest:
	PYTHON=$(PYTHON) tests/package.sh lowest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

benchmark: $(READY)
	PYTHONPATH=. $(BIN)/python benchmarks/run.py $(ONLY)

benchmark-defaults: $(READY)
	$(BIN)/python benchmarks/defaults.py $(ONLY)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(READY): .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

$(OLD_DUCKDB): | .venv/.installed
	$(BIN)/python -m pip install --quiet --target $@ $(addsuffix ==1.5.5,duckdb duckdb-extension-ducklake duckdb-extension-sqlite-scanner)

# dbt pins many packages, so it has its own environment. dbt-core 1.12 downloads a program while it installs.
$(DBT)/.ready: pyproject.toml
	$(PYTHON) -m venv $(DBT)
	$(DBT)/bin/python -m pip install --quiet --editable . dbt-duckdb 'dbt-core<1.12'
	@touch $@

$(TRINO)/opt/trino-server:
	micromamba create --yes --prefix $(abspath $(TRINO)) --channel conda-forge --no-deps trino-server=434
