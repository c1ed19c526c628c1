PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs check-install check-bounds check-claims claims bench calibration

demo: $(VENV)/.installed-base
	$(BIN)/glassgauge demo --out build/demo --force

# A file's tests stay in one process and in order, since they share fixtures that are slow to make.
# Tests start many processes, and each takes a second longer without cached bytecode.
test: export PYTHONDONTWRITEBYTECODE =
test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	rm -rf build/docs
	$(BIN)/python scripts/build_site.py build/docs

check-install: $(VENV)/.installed-dev
	$(BIN)/python .ci/check_install.py

check-bounds:
	$(PYTHON) .ci/check_bounds.py

check-claims: $(VENV)/.installed-dev
	$(BIN)/glassgauge reproduce --quick --out build/claims-quick --force
	$(BIN)/python tests/check_claim_measures.py build/claims-quick

# DATA is enwik9, or a start of it, and LONG_TEXT is what scripts/linux_text.py makes.
# After an interruption, this goes on where it stopped.
claims: $(VENV)/.installed-dev
	$(BIN)/glassgauge reproduce $(if $(DATA),--data '$(DATA)') \
		$(if $(LONG_TEXT),--long-text '$(LONG_TEXT)') --seeds 3 --out build/claims --force
	$(BIN)/python scripts/claims_page.py build/claims docs

bench: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/run_all.py

# How often the error bars cover the truth. It takes hours.
calibration: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/run_all.py --calibration

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"glassgauge needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
