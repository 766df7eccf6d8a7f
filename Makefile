PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
WITH_TORCH := $(VENV)/.with-torch
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --ignore test/vendor --ignore test/capture --ignore test/pytorch

# The tests run side by side, so each keeps to one thread.
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test test-slow test-torch test-vendor lint format docs clean

demo: $(READY) ## Compile a matmul for a Wormhole grid, run it and compare it with NumPy
	$(BIN)/tilec run examples/matmul.mlir --target wormhole --grid 8x8

test: $(READY) ## lit and pytest
	$(BIN)/lit --succinct --verbose test
	$(PYTEST) -m 'not slow'

test-slow: $(READY) ## The sweeps over every function, type and shape, and the large programs
	$(PYTEST) -m slow

test-torch: $(WITH_TORCH) ## The PyTorch front end
	$(BIN)/pytest --quiet --numprocesses auto test/pytorch

test-vendor: $(WITH_TORCH) ## Emitted kernels on Tenstorrent's runtime; needs TILEC_TTNN_PYTHON
	$(BIN)/pytest -rsx test/vendor

lint: $(WITH_TORCH) ## ruff, basedpyright and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(READY) ## Regenerate the pages that are made from the code
	$(BIN)/python docs/generate.py

clean:
	rm -rf $(VENV) build dist

# Python may be told not to write bytecode, and without it every command starts twice as slowly.
$(READY): pyproject.toml constraints.txt
	@echo "Setting up $(VENV); this takes a minute, once."
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@$(BIN)/python -m compileall -q tilec
	@touch $@

$(WITH_TORCH): $(READY)
	@echo "Installing PyTorch and transformers; this takes a few minutes, once."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[test-torch]'
	@touch $@
