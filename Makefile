PYTHON ?= python3
BIN := .venv/bin
INSTALL = -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
ENGINES := tract openvino opencv onnxruntime litert ncnn
FRAMEWORK_TESTS := $(addprefix tests/engines/,test_torch.py test_torch_backend.py test_jax.py test_reproducers_frameworks.py)
ACL_TESTS := tests/engines/test_acl.py
# With an NVIDIA driver, take the CuPy build for its CUDA version. From 610, it says "CUDA UMD Version".
CUDA := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA \(UMD \)*Version: *\(1[23]\)\..*/cuda\2/p')
# An engine's quick depth with its known failures, and then the checks of the findings that it gives without.
define quick
OPSWEEP_FINDINGS_SECONDS=0 $(BIN)/opsweep run -q --depth=quick --known-failures=known-failures/$(1).toml --report-dir=reports/$(1)$(3) $(2)
$(BIN)/python benchmarks/finding_checks.py reports/$(1)$(3)
endef
comma := ,

.PHONY: sweep test lint test-own test-sweep test-engines $(ENGINES:%=quick-%) quick-vulkan quick-old test-frameworks acl test-acl test-wheel test-oldest bench

sweep: .venv/core
	$(BIN)/pytest -m "not long" $(OPTIONS)

test: lint test-own test-sweep test-engines

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-own: .venv/dev .venv-old/ready
	$(BIN)/pytest tests -n 2 --dist=worksteal --durations=20 $(addprefix --ignore=,$(FRAMEWORK_TESTS) $(ACL_TESTS))

test-sweep: .venv/dev
	$(BIN)/pytest -m "not long" -n 2

test-engines: .venv/dev .venv-old/ready
	$(MAKE) --jobs=2 --output-sync quick-vulkan $(ENGINES:%=quick-%) quick-old

quick-vulkan: .venv/dev
	$(call quick,ncnn-vulkan,--backend=ncnn$(comma)target=vulkan)

quick-old: .venv/dev .venv-old/ready
	$(call quick,onnxruntime,--backend=onnxruntime$(comma)python=.venv-old/bin/python,-old)

$(ENGINES:%=quick-%): quick-%: .venv/dev
	$(call quick,$*,--backend=$*)

# Apart from `test`, because these two are large. JAX compiles every case, so it runs a third of them.
test-frameworks: .venv/frameworks
	$(BIN)/pytest $(FRAMEWORK_TESTS) -n 2 --dist=worksteal
	$(call quick,torch,--backend=torch -n 2)
	$(call quick,jax,--backend=jax -n 2 --shard=1/3)

# Arm Compute Library and its driver, from Debian 12's packages. It may call sudo.
acl: .venv/core
	$(BIN)/python -m opsweep.backends.acl.build

test-acl: acl
	$(BIN)/pytest $(ACL_TESTS) -n 2 --dist=worksteal
	$(call quick,acl,--backend=acl$(comma)target=neon)

test-wheel: .venv/dev
	PYTHON=$(PYTHON) .ci/check-wheel

test-oldest:
	PYTHON=$(PYTHON) .ci/check-oldest

# For an idle machine. The CUDA rows need a GPU, and torch beside CuPy. A false refusal fails the last step.
bench: .venv/frameworks
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/budget_curve.py
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/kernels.py opencl
	$(if $(CUDA),$(BIN)/python benchmarks/kernels.py cuda)
	$(if $(CUDA),$(BIN)/python benchmarks/cuda_rates.py)
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/onnx_suite.py
	$(BIN)/python benchmarks/refusals.py $(ENGINES)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("opsweep needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable ".$(if $(CUDA),[$(CUDA)])"
	touch $@

.venv/dev: .venv/core
	$(BIN)/python $(INSTALL) --editable ".[dev,onnxruntime,opencv,openvino,litert,ncnn,tract,mnn]"
	touch $@

# torch's usual build is for CUDA 13, and of no use without such a driver.
.venv/frameworks: .venv/dev
	$(if $(filter cuda13,$(CUDA)),,.ci/install-torch $(BIN)/python)
	$(BIN)/python $(INSTALL) --editable ".[torch,jax]"
	touch $@

# An old release, in an environment with neither opsweep nor pytest. It has wheels up to Python 3.12.
.venv-old/ready: constraints-old.txt
	$(PYTHON) -m venv .venv-old
	.venv-old/bin/python -m pip install --quiet --disable-pip-version-check --requirement constraints-old.txt \
		|| $(PYTHON) -c 'import shutil, sys; shutil.rmtree(".venv-old"); sys.exit(sys.version_info < (3, 13))'
	mkdir -p .venv-old && touch $@
