# Every target sets up the environment that it needs. Only Python 3.11+ and make must be there already.
PYTHON ?= python3
DEMO := .venv-demo/bin
DEV := .venv/bin
BENCH := .venv-bench/bin
# Some machines pin OpenBLAS to an old kernel, which would slow the peers.
UNPINNED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE

.PHONY: demo test lint bench pictures

demo: .venv-demo/ready
	$(DEMO)/netling demo symmetry --out out
	$(DEMO)/netling demo xor --out out

test: .venv/ready
	$(DEV)/pytest --numprocesses=2

lint: .venv/ready
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

bench: .venv-bench/ready
	$(UNPINNED) $(BENCH)/python benchmarks/$(or $(OF),training).py $(ARGS)

pictures: .venv/ready
	$(DEV)/python docs/make_pictures.py

.venv/ready: EXTRAS = [dev]
.venv-bench/ready: EXTRAS = [bench]
.venv/ready .venv-demo/ready .venv-bench/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".$(EXTRAS)"
	touch $@
