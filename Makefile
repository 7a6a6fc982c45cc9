PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell find src -name '*.rs') Cargo.toml Cargo.lock

.PHONY: setup demo test lint

setup: .venv/built

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

.venv/built: .venv/tools $(SOURCES)
	VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --extras report,excel,dask
	touch $@

demo: setup
	$(BIN)/hushtable demo

test: setup
	cargo test --quiet
	$(BIN)/pytest --quiet

lint: setup
	cargo fmt --check
	PYO3_PYTHON="$(CURDIR)/$(BIN)/python" cargo clippy --quiet --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
