# Every target sets up the environment that it needs. Only Python 3.14+ and make must be there already.
PYTHON ?= python3
# That of the tests and the benchmarks, which is fetched if it is missing.
VERSION := $(shell cat .python-version)
VENV := .venv
DEMO := .venv-demo/bin
DEV := $(VENV)/bin
BENCH := .venv-bench/bin
UV := .venv-uv/bin/uv
# One more worker than two cores, as some tests wait for a browser or another process.
PYTEST := -m pytest --numprocesses=3 --dist=worksteal
# Some machines pin OpenBLAS to an old kernel, which would slow the peers.
UNPINNED := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE
# `make bench CPU=avx2` holds every library to the instructions that most laptops have.
HELD_avx2 := NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+64bit,+avx,+avx2,+fma XLA_FLAGS=--xla_cpu_max_isa=AVX2 \
	ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2 ONEDNN_MAX_CPU_ISA=AVX2 OPENBLAS_CORETYPE=Haswell
# Modules are compiled as they are first imported, which is a small part of them. Every test process gains from that.
unexport PYTHONDONTWRITEBYTECODE
PYODIDE = $(shell sed -n 's/^PYODIDE_VERSION = "\([^"]*\)".*/\1/p' src/netling/playground/hosts/site.py)
ARM_TESTS := tests/equations tests/core tests/engine tests/training tests/network tests/cli/test_sweep.py

.PHONY: demo test test-newest test-arm lint bench pictures site runtime

demo: .venv-demo/ready
	$(DEMO)/netling demo symmetry --out out
	$(DEMO)/netling demo xor --out out

test: $(VENV)/ready
	$(DEV)/python $(PYTEST) $(ARGS)

# ONNX Runtime has no build for the newest Python, and the tests of exports need it.
test-newest: .venv-newest/ready
	.venv-newest/bin/python $(PYTEST) --ignore=tests/export --ignore=tests/cli/test_export.py $(ARGS)

# Needs qemu-aarch64-static and micromamba.
test-arm: .venv-arm/ready
	PYTHONPATH=$(CURDIR)/src .venv-arm/bin/arm-python $(PYTEST) $(ARM_TESTS) $(ARGS)

lint: $(VENV)/ready
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports

bench: .venv-bench/ready
	$(UNPINNED) $(HELD_$(CPU)) $(BENCH)/python benchmarks/$(or $(OF),training).py $(ARGS)

pictures: $(VENV)/ready
	$(DEV)/python docs/make_pictures.py

# For GitHub Pages, whose upload action takes _site. ARGS may name a table, and --runtime .pyodide.
site: .venv-demo/ready
	$(DEMO)/netling play --site _site $(ARGS)

# Python for a browser: for a site that needs no internet, and for the site's tests. Needs npm.
runtime: .pyodide/ready

.pyodide/ready: src/netling/playground/hosts/site.py | $(UV)
	rm -rf $(@D) && mkdir $(@D)
	cd $(@D) && npm pack --silent pyodide@$(PYODIDE) && tar -xzf pyodide-*.tgz --strip-components=1 && rm pyodide-*.tgz
	.venv-uv/bin/python -m pip download --quiet numpy==2.6.0 --no-deps --only-binary :all: --dest $(@D) \
		--python-version 3.14 --platform pyemscripten_2026_0_wasm32
	touch $@

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --editable .
	touch $@

$(VENV)/ready: EXTRA = dev
.venv-bench/ready: EXTRA = bench
.venv-newest/ready: EXTRA = test
.venv-newest/ready: VERSION = 3.15
$(VENV)/ready .venv-bench/ready .venv-newest/ready: pyproject.toml .python-version | $(UV)
	python=$$(.ci/python $(VERSION)) && $(UV) venv --quiet --clear --python "$$python" $(@D)
	$(UV) pip install --quiet --python $(@D) --editable ".[$(EXTRA)]"
	touch $@

# uv does what pip cannot: it finds another Python, and installs another machine's wheels.
$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet uv

.venv-arm/ready: pyproject.toml | $(UV)
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --platform linux-aarch64 --channel conda-forge \
		python=$(VERSION) libstdcxx 'sysroot_linux-aarch64>=2.28'
	$(UV) pip install --quiet --python .venv-uv --target $(@D)/lib/python$(VERSION)/site-packages --only-binary :all: \
		--python-version $(VERSION) --python-platform aarch64-manylinux_2_28 -r pyproject.toml --extra test
	cp .ci/arm-python $(@D)/bin
	touch $@
