PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-slow lint benchmark

demo: .venv/installed
	$(BIN)/fenbu run examples/features/problem.toml

test: .venv/installed
	$(BIN)/pytest -q --numprocesses 2

# The longer statistical checks.
test-slow: .venv/installed
	$(BIN)/pytest -q --numprocesses 2 -m slow

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# SUITES="cmaes_time journal" runs only those.
benchmark: .venv-benchmarks/installed
	.venv-benchmarks/bin/python -m benchmarks $(SUITES)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(PIP) --editable ".[dev]"
	touch $@

.venv-benchmarks/installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-benchmarks
	.venv-benchmarks/bin/python $(PIP) --editable . --requirement benchmarks/requirements.txt
	touch $@
