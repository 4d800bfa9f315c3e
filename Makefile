# Everything here needs only Python 3.11+, make and a C++ compiler, and stays inside .venv.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip
export PATH := $(BIN):$(PATH)

# `make test WERROR=ON` treats compiler warnings as errors.
WERROR ?= OFF
# A file's tests stay together, since they share servers and clusters. `JOBS=0` uses one process.
JOBS ?= auto
PYTEST := "$(BIN)/pytest" --numprocesses=$(JOBS) --maxprocesses=4 --dist=loadfile
CXX_FILES = $(shell find cpp tests -name '*.cpp' -o -name '*.h' -o -name '*.cl')

.PHONY: lab test test-front-end check-full fuzz sanitize build lint format generate docs peers bench bench-pytorch bench-views gpu-check clean

lab: build  ## Open JupyterLab on the tour.
	"$(BIN)/jupyter" lab --LabApp.default_url=/lab/tree/examples/01_tour.ipynb --allow-root $(LAB_FLAGS)

test: build test-front-end  ## Run the tests.
	$(PYTEST) -m "not slow" $(TEST_FLAGS)

test-front-end: labextension/node_modules  ## Run only the unit tests of the TypeScript, which take seconds.
	cd labextension && "$(BIN)/npm" test

check-full: build peers lint docs test-front-end  ## Lint, build the manual, and run the slow tests too: each kind of install, long accuracy sweeps.
	$(PYTEST) $(TEST_FLAGS)

FUZZ_FLAGS ?= --calls 10000000
fuzz: build  ## Call everything public with bad arguments, and damage what the parsers read.
	PYTHONPATH=tests/fuzz:tests/runtime "$(BIN)/python" -m fuzzer $(FUZZ_FLAGS)

sanitize: .venv/requirements.stamp  ## Test under the sanitizers. With SHORT=1, as CI does.
	SHORT="$(SHORT)" tools/sanitize.sh address $(TEST_FLAGS)
	SHORT="$(SHORT)" tools/sanitize.sh thread $(TEST_FLAGS)

# Without build isolation and with a kept build folder, only what changed is compiled again.
build: .venv/requirements.stamp  ## Compile and install, editable.
	$(PIP) install --quiet --no-build-isolation --no-deps --editable . \
		-Cbuild-dir=build/editable -Ccmake.define.WORKBENCH_WERROR=$(WERROR)

lint: build peers labextension/node_modules  ## Check formatting, lint and types.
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

generate: build labextension/node_modules  ## Rewrite the type stubs, the op reference and the browser's types.
	"$(BIN)/python" tools/generate.py

docs: build  ## Build the manual as a site, in build/docs/html.
	"$(BIN)/sphinx-build" --quiet --fresh-env --fail-on-warning --doctree-dir build/docs/doctrees docs build/docs/html

peers: .venv/requirements.stamp  ## Install PyTorch, Transformers, JAX and NVIDIA's packages, too large for `make test` to fetch.
	$(PIP) install --quiet --requirement benchmarks/requirements.txt --requirement tests/devices/requirements.txt

bench: build peers  ## Time us beside NumPy, PyTorch and JAX.
	"$(BIN)/python" -m benchmarks $(BENCH_FLAGS)
	"$(BIN)/python" -m benchmarks.long_traces
	"$(BIN)/python" -m benchmarks.cluster
	"$(BIN)/python" -m benchmarks.footprint
	"$(BIN)/python" -m benchmarks.scaling

bench-pytorch: build peers  ## Time recording and monitoring PyTorch's models, beside TorchLens.
	$(PIP) install --quiet torchlens==2.36.1
	"$(BIN)/python" -m benchmarks.pytorch_recording
	"$(BIN)/python" -m benchmarks.pytorch_monitor
	"$(BIN)/python" -m benchmarks.opening_values
	"$(BIN)/python" -m benchmarks.model_tree

bench-views: build  ## Time looking: in the kernel, and then on screen.
	"$(BIN)/python" -m benchmarks.looking
	"$(BIN)/pytest" --quiet --capture=no tests/browser/benchmark.py

gpu-check:  ## Test and time CUDA, with the system's Python and no network. See docs/internals/development.md.
	PYTHON="$(PYTHON)" tools/gpu_check.sh $(TEST_FLAGS)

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
