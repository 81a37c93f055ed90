PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/.base
	$(BIN)/promptopus run examples/support-bot/suite.yaml

# Compiled first: the tests start the command hundreds of times, perhaps with bytecode off.
test: .venv/.test
	$(BIN)/python -m compileall -q promptopus
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmark: .venv/.test
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# A dependency group of pyproject.toml: test, lint or ci.
.venv/.%: .venv/.base
	$(BIN)/python -m pip install --quiet --group $*
	touch $@
