# Everything here needs only Python 3.11+, make and a C++ compiler, and stays inside .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip
export PATH := $(BIN):$(PATH)

# `make test WERROR=ON` treats compiler warnings as errors.
WERROR ?= OFF
CXX_FILES = $(shell find cpp -name '*.cpp' -o -name '*.h')

.PHONY: lab test check-full build lint format generate peers bench bench-views clean

lab: build  ## Open JupyterLab on the tour.
	"$(BIN)/jupyter" lab --LabApp.default_url=/lab/tree/examples/01_tour.ipynb --allow-root $(LAB_FLAGS)

test: build  ## Run the tests.
	"$(BIN)/pytest" -m "not slow" $(TEST_FLAGS)

check-full: build peers lint  ## Lint, and run the slow tests too: each kind of install, long accuracy sweeps.
	"$(BIN)/pytest" $(TEST_FLAGS)

# Without build isolation and with a kept build folder, only what changed is compiled again.
build: .venv/requirements.stamp  ## Compile and install, editable.
	$(PIP) install --quiet --no-build-isolation --no-deps --editable . \
		-Cbuild-dir=build/editable -Ccmake.define.WORKBENCH_WERROR=$(WERROR)

lint: build labextension/node_modules  ## Check formatting, lint and types.
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/python" tools/generate.py --check
	"$(BIN)/clang-format" --dry-run --Werror $(CXX_FILES)
	cd labextension && "$(BIN)/npm" run check

format: .venv/requirements.stamp  ## Format the Python and C++.
	"$(BIN)/ruff" check --fix-only --quiet .
	"$(BIN)/ruff" format .
	"$(BIN)/clang-format" -i $(CXX_FILES)

generate: build  ## Rewrite the type stubs and the op reference from the op table.
	"$(BIN)/python" tools/generate.py

peers: .venv/requirements.stamp  ## Install PyTorch, which is too large for `make test` to fetch.
	$(PIP) install --quiet --requirement benchmarks/requirements.txt

bench: build peers  ## Time us beside NumPy and PyTorch.
	"$(BIN)/python" -m benchmarks $(BENCH_FLAGS)

bench-views: build  ## Time looking: in the kernel, and then on screen.
	"$(BIN)/python" -m benchmarks.looking
	"$(BIN)/pytest" --quiet --capture=no tests/browser/benchmark.py

clean:  ## Remove the environment and everything built.
	rm -rf .venv build dist labextension/node_modules

.venv/requirements.stamp: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x "$(BIN)/pip" || $(PYTHON) -m venv .venv
	"$(BIN)/python" tools/requirements.py > .venv/requirements.txt
	$(PIP) install --quiet "pip>=23.1" cmake ninja --requirement .venv/requirements.txt
	touch $@

labextension/node_modules: labextension/package-lock.json .venv/requirements.stamp
	cd labextension && "$(BIN)/npm" ci --loglevel=error
	touch $@
