PYTHON ?= python3
GAME ?= guandan
MINUTES ?= 5
TORCH ?= auto
BIN := .venv/bin
# Three at a time keep two cores busy while a drill waits. Side by side, torch's spare threads would only spin.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadgroup
READY := .venv/installed
# An environment from another Python version is recreated, since `venv` would keep its old interpreter.
VENV_OPTIONS = $(shell grep -qs '^version[_a-z]* = 3\.14' .venv/pyvenv.cfg || echo --clear)

.PHONY: setup play train warm test quick lint constraints

setup: $(READY)

# A TORCH that is given installs again.
$(READY): pyproject.toml constraints.txt $(if $(filter-out auto,$(TORCH)),FORCE)
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info[:2] == (3, 14) else "Python 3.14 is required: make PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	$(BIN)/python scripts/install_torch.py $(TORCH)
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

FORCE:

play: $(READY)
	$(BIN)/shangyou play

train: $(READY)
	$(BIN)/shangyou train $(GAME) --minutes $(MINUTES)

# A cache apart from the source, as in the image, so that a job's uploaded copy finds the engines compiled.
warm test quick: export NUMBA_CACHE_DIR ?= $(CURDIR)/.venv/numba

# What the test processes would otherwise race to do: compile the engines, and let RLCard unpack its data.
warm: $(READY)
	$(BIN)/python -m cluster.warm_up
	$(BIN)/python -c 'import rlcard.games.doudizhu'

test: warm
	$(PYTEST)

# The tests that need no Ray, MLflow or browser.
quick: warm
	$(PYTEST) -m 'not services'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Pin what is installed now, without local build tags such as +cpu, and without the packages that depend on torch's build.
constraints:
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia[-_]|cuda[-_]|triton==)' | sed 's/+.*//' > constraints.txt
