PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEV := .venv/.dev
ZIGZAG_VERSION := 3.10.0
ZIGZAG := .venv-zigzag/.installed-$(ZIGZAG_VERSION)

.PHONY: run test compile lint docs figures check-install check-install-full bench bench-zigzag calibrate

run: $(INSTALLED)
	$(BIN)/dse explore arch_specs/h100_cluster.yaml

test: compile
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# Once, ahead of the tests' processes, which would each compile the exact search.
compile: $(DEV)
	$(BIN)/python -c 'from dse.mapper.exact import ensure_compiled; ensure_compiled()'

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	page=$$($(BIN)/python -m dse.report.schema.reference) && printf '%s\n' "$$page" >docs/reference.md

# Draws every picture in docs/figures again.
figures: $(INSTALLED)
	$(BIN)/dse explore h100_cluster --out runs/figures --force --export docs/figures/front.png
	cd docs/figures && for study in ../../examples/hierarchy/[0-9]*.py; do ../../$(BIN)/python "$$study" || exit; done

check-install: $(DEV)
	.ci/check-install

check-install-full: $(DEV)
	.ci/check-install full

bench: $(INSTALLED)
	$(BIN)/python benchmarks/throughput.py
	$(BIN)/python benchmarks/collectives.py
	$(BIN)/python benchmarks/plan_search.py
	$(BIN)/python benchmarks/serving_simulation.py

# LAYERS=3 makes it a short run.
bench-zigzag: $(INSTALLED) $(ZIGZAG)
	$(BIN)/python benchmarks/versus_zigzag.py $(if $(LAYERS),--layers $(LAYERS))

# Repeats every shipped fit from the measured tables under DATA. WRITE=1 records the new values.
calibrate: $(INSTALLED)
	$(if $(DATA),,$(error name the folder of measured tables: make calibrate DATA=DIR))
	$(BIN)/dse calibrate "$(DATA)" --repeat arch_specs/profiles $(if $(WRITE),--write)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dse needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(DEV): pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	@touch $@ $(INSTALLED)

$(ZIGZAG): | $(BIN)/pip
	$(BIN)/python -m venv .venv-zigzag
	.venv-zigzag/bin/pip install --quiet zigzag-dse==$(ZIGZAG_VERSION)
	@touch $@
