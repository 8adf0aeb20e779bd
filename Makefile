PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e

# pip compiles nothing, which is quicker than compiling everything; Python must then keep what it compiles itself.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install lint pytest docs tables outputs benchmarks

demo: $(VENV)/.core
	$(BIN)/sstc-bench run --methods pgpl,cotrain,protograph --labels 2 --seeds 10 --profile quick --max-tokens 128 --out sstc-results/demo
	$(BIN)/sstc-bench report sstc-results/demo

test: lint docs pytest

install: $(VENV)/.test

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

pytest: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

docs: $(VENV)/.test
	$(BIN)/mkdocs build --strict

tables: $(VENV)/.core
	$(BIN)/python -m tools.tables

outputs: $(VENV)/.test
	$(BIN)/python -m tools.outputs

benchmarks: $(VENV)/.test
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[test]"
	touch $@
