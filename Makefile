PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock
CLIENTS := .venv/clients
WITH_NODE := PATH="$(CURDIR)/$(CLIENTS)/node/bin:$(CURDIR)/$(BIN):$$PATH"

.PHONY: demo test lint clients browser bench lock

demo: .venv/base
	$(BIN)/plait demo

test: lint clients browser
	$(BIN)/pytest -n auto --dist loadgroup

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clients: $(CLIENTS)/v3/installed $(CLIENTS)/js/installed

# Chromium, for the pages' tests: the machine's own, else Debian's if we may install it, else Playwright's.
browser: .venv/dev
	@(command -v chromium || command -v chromium-browser || command -v google-chrome) >/dev/null \
		|| (apt-get update -qq && apt-get install -qq --no-install-recommends chromium) >/dev/null 2>&1 \
		|| $(BIN)/playwright install chromium

bench: .venv/bench
	$(BIN)/python -m benchmarks $(ARGS)

lock:  # needs uv
	uv pip compile --quiet --upgrade --universal --python-version $(shell cat .python-version) --extra all --extra dev --extra bench --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

.venv/base: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/dev .venv/bench: .venv/%: .venv/base
	$(INSTALL) --editable '.[all,$*]'
	touch $@

# Weaviate's v3 client has the same name as v4, so it lives apart. It needs no package that v4 does not bring.
$(CLIENTS)/v3/installed: tests/server/clients/requirements-v3.txt | .venv/dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --upgrade --no-deps --target $(@D) --requirement $<
	touch $@

# The JavaScript client is tested on Node.js 26: the machine's own, else conda-forge's.
$(CLIENTS)/js/installed: tests/server/clients/package.json tests/server/clients/package-lock.json | .venv/dev
	$(WITH_NODE) node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null \
		|| micromamba create --quiet --yes --prefix $(CURDIR)/$(CLIENTS)/node --channel conda-forge nodejs=26 \
		|| (echo 'The tests need Node.js 26 or later, or micromamba to install it.' >&2; exit 1)
	mkdir -p $(@D) && cp $^ $(@D)
	$(WITH_NODE) npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@
