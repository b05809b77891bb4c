PYTHON ?= python3
BIN := .venv/bin
# One thread a process, and freed memory is kept, as on a run's workers.
PYTEST := OMP_NUM_THREADS=1 MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432 \
	$(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: install demo test quick lint benchmark

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/tidemend demo

# Tests start many processes, and where Python may not save bytecode each would compile the package again.
test: install
	$(BIN)/python -m compileall -q src flows tasks deployments
	$(PYTEST)

quick: install
	$(PYTEST) -m "not slow"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python benchmarks/run.py
