# Each target sets up what it needs in .venv; only Python 3.11 or later must be there.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
COMPILE := uv pip compile -q pyproject.toml --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: demo run quick test lint docs deploy bench lock install

demo: .venv/installed
	$(BIN)/argoview demo $(ARGS)

run: .venv/installed
	$(BIN)/argoview serve $(if $(ARGOVIEW_CONFIG)$(findstring --argocd,$(ARGS)),,--current-context) $(ARGS)

quick: .venv/installed
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

# Tests start hundreds of commands. Where PYTHONDONTWRITEBYTECODE is set, each would compile the source anew.
test: .venv/installed
	$(BIN)/python -m compileall -q argoview inventory decisions
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/installed
	$(BIN)/python docs/cli_reference.py

deploy:
	deploy/generate.sh

bench: .venv/installed
	$(BIN)/python -m bench $(ARGS)

lock:
	$(COMPILE) --extra dev -o requirements-dev.txt
	$(COMPILE) --extra jsonnet --constraint requirements-dev.txt --no-annotate -o requirements.txt

install: .venv/installed

.venv/installed: requirements-dev.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) install -q --require-hashes -r requirements-dev.txt
	$(PIP) install -q --no-deps --no-build-isolation -e .
	touch $@
