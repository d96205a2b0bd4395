# Each target does its own set-up, in .venv and .tools.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint soak bench tools constraints

demo: .venv/has-gatecall
	$(BIN)/gatecall demo $(ARGS)

test: .venv/has-dev tools
	$(BIN)/pytest $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/has-dev
	$(BIN)/python -m tests.faults.soak $(ARGS)

bench: .venv/has-dev
	$(BIN)/python -m benchmarks.compare $(ARGS)

tools:
	@.ci/tools

# Pins new dependencies and keeps the other pins. ARGS=--upgrade moves them all.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-annotate \
		--custom-compile-command "make constraints" --output-file constraints.txt pyproject.toml $(ARGS)

.venv/has-gatecall: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Gatecall in .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Gatecall's $* extra in .venv"
	@$(INSTALL) --editable ".[$*]"
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"Gatecall needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12")'
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@test -x $(BIN)/pip || $(BIN)/python -m ensurepip
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
