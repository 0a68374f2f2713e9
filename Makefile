PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-quick lint bench gpu demo

run: .venv/.runs
	$(BIN)/specviz $(ARGS)

# One thread for each test process, since their BLAS threads would only fight for the cores.
test: .venv/.develops
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

test-quick: .venv/.develops
	$(MAKE) test ARGS="--ignore tests/extract --ignore tests/studies --ignore tests/ui -m 'not slow' $(ARGS)"

lint: .venv/.develops
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

gpu: .venv/.develops
	$(BIN)/python -m benchmarks.gpu $(ARGS)

demo: .venv/.runs
	$(BIN)/python scripts/make_demo.py /usr/share/datasets/fashion-mnist

.venv/.runs: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/.develops: .venv/.runs
	$(BIN)/pip install -e '.[dev,ray]'
	touch $@

.venv/.benchmarks: .venv/.develops
	$(BIN)/pip install -e '.[bench]'
	touch $@
