PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/linreg-tb demo $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# The peers have an environment of their own: Keras starts slower with pandas and its like installed.
bench: $(VENV)/.installed-dev .venv-peers/.installed
	$(BIN)/python benchmarks/compare.py --peers .venv-peers/bin/python
	$(BIN)/python benchmarks/watching.py
	$(BIN)/python benchmarks/tab.py
	$(BIN)/python benchmarks/wide.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/.installed-dev: setup.cfg pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@ $(VENV)/.installed

node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install -r $<
	touch $@
