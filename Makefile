PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
READY := .venv/.ready
STUBS ?= .

.PHONY: release-contract demo test bench contract lint stubs lock secrets dashboards

demo: $(INSTALLED)
	$(BIN)/rootward demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal

# Prices whole cases under each protocol. On your own incidents: make bench INCIDENTS=folder
bench: $(READY)
	$(BIN)/python -m benchmarks.cost $(if $(INCIDENTS),"$(INCIDENTS)")

# Runs against a deployment of your own: make contract TARGET=host:port
contract: $(READY)
	$(if $(TARGET),,$(error Name the deployment: make contract TARGET=host:port))
	$(BIN)/pytest tests/contract/deployment --target="$(TARGET)"

secrets: $(READY)
	$(BIN)/python -m services.make_secrets

dashboards: $(READY)
	$(BIN)/python -m services.grafana.generate

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --explicit-package-bases benchmarks examples protos services
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	$(BIN)/buf breaking --against protos/release.binpb

# At a release: later changes to the protos are then held to these.
release-contract: $(READY)
	$(BIN)/buf build --exclude-source-info --output protos/release.binpb

stubs: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iprotos \
		--python_out=$(STUBS) --mypy_out=quiet:$(STUBS) $$(find protos -name '*.proto' | sort)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iprotos \
		--grpc_python_out=$(STUBS) --mypy_grpc_out=quiet:$(STUBS) $$(grep -rl --include='*.proto' '^service ' protos | sort)
	mkdir -p $(STUBS)/docs
	$(BIN)/python -m protos.reference $(STUBS)/docs/api.md

# Needs uv. The locks name no index, so they install from whichever one pip is set to use.
# The default lock is the part of the whole one that a plain install needs.
COMPILE := uv pip compile pyproject.toml --universal --python-version 3.11 --generate-hashes --no-header --no-annotate --quiet
lock:
	$(COMPILE) --all-extras -o requirements.lock
	$(COMPILE) --constraint requirements.lock -o requirements.default.lock

# The command alone. A lock is complete, and an older pip that resolves it again refuses a dependency's extras.
$(INSTALLED): pyproject.toml requirements.default.lock $(wildcard config/investigation.*.toml)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rootward needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps --require-hashes -r requirements.default.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	@touch $@

# With every extra and the development tools.
$(READY): $(INSTALLED) requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --require-hashes -r requirements.lock
	@touch $@
