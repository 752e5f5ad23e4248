PYTHON ?= python$(shell cat .python-version)
CORES ?= all
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo studies test lint bench slurm-check

demo: .venv/installed  ## The pipeline on generated data
	$(BIN)/snakemake --cores $(CORES) demo

studies: .venv/installed  ## The studies under `run` in params.yaml
	$(BIN)/snakemake --cores $(CORES)

test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 \
		--dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-dev  ## Rewrites the tables in docs/benchmarks.md; BENCH=music runs one area
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[pretrained]' torchmil
	$(BIN)/python benchmarks/run.py $(BENCH)

slurm-check: .venv/installed  ## Needs root and Debian's Slurm: see docs/cluster.md
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[slurm]'
	tests/slurm/check.sh

.venv/installed: .python-version requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev]'
	touch $@
