PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Suites that need more than `make test` installs. `make test-NAME` runs tests/NAME with the extra NAME, on its own.
APART := browser ray openenv verifiers inspect skyrl verl

.PHONY: demo test lint bench test-packaging test-mcp-memory test-engines test-trl

demo: $(VENV)/.core
	$(BIN)/scenario compile examples/mars_colony.scn --seed 7 --token-budget 1800
	$(BIN)/scenario run examples/mars_colony.scn --seed 7

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto $(addprefix --ignore tests/,engines packaging mcp_memory trl $(APART))

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy --strict

# It installs the project into new virtual environments, so it needs the network.
test-packaging: $(VENV)/.dev
	$(BIN)/python -m pytest tests/packaging

# It needs Node.js, for the reference memory server from MCP's makers.
test-mcp-memory: $(VENV)/.dev .venv-mcp-memory/.server
	$(BIN)/python -m pytest tests/mcp_memory

.venv-mcp-memory/.server:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(@D) @modelcontextprotocol/server-memory@2026.8.31
	@touch $@

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks

# Run these inside an environment that has this project, and the engines or TRL. They download SmolLM2-135M-Instruct.
test-engines test-trl: test-%:
	python -m pytest tests/$*

.PHONY: test-apart $(addprefix test-,$(APART))
test-apart: $(addprefix test-,$(APART))
$(addprefix test-,$(APART)): test-%: .venv-%/.ready
	.venv-$*/bin/python -m pytest tests/$*

# Without a torch that is already there, pip takes the newest. Most of this environment is never imported, so it is not compiled.
.venv-verl/.ready: FIRST := torch==2.13.0

.venv-%/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-$*
	$(if $(FIRST),.venv-$*/bin/python -m pip install --quiet --no-compile $(FIRST))
	.venv-$*/bin/python -m pip install --quiet $(if $(FIRST),--no-compile) -c constraints.txt -e '.[$*]' pytest hypothesis
	@touch $@

$(VENV)/.core: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON=")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	@touch $@

$(VENV)/.dev: $(VENV)/.core constraints.txt
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $@

$(VENV)/.bench: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[bench]'
	@touch $@
