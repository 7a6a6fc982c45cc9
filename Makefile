PYTHON ?= python3
BIN := .venv/bin
FLOORS := .venv/floors
SOURCES := $(shell find src -name '*.rs') Cargo.toml Cargo.lock

.PHONY: setup demo test test-floors lint

setup: .venv/built

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

.venv/built: .venv/tools $(SOURCES)
	VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --extras report,excel,dask
	touch $@

$(FLOORS)/installed: .venv/tools .ci/floors.py
	$(PYTHON) -m venv --clear --without-pip $(FLOORS)
	$(BIN)/python .ci/floors.py > $(FLOORS)/pins.txt
	$(BIN)/pip --python $(FLOORS) install --quiet --group test --requirement $(FLOORS)/pins.txt
	touch $@

demo: setup
	$(BIN)/hushtable demo

test: setup
	cargo test --quiet
	$(BIN)/pytest --quiet

# `setup` leaves the extension in python/, where any environment can import it.
test-floors: setup $(FLOORS)/installed
	PYTHONPATH="$(CURDIR)/python" $(FLOORS)/bin/pytest --quiet

lint: setup
	cargo fmt --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --quiet --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
