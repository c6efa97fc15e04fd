PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test bench reference bundle system-packages

demo: .venv/runtime.stamp
	$(BIN)/station demo $(ARGS)

test: .venv/dev.stamp system-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

bench: .venv/dev.stamp
	$(BIN)/python -m benchmarks.wide $(ARGS)

reference: .venv/runtime.stamp
	$(BIN)/python -m docs.generate

bundle: | $(BIN)/python
	$(BIN)/python deploy/bundle.py $(ARGS)

# The tests talk to the station through mbpoll, join serial lines with socat, and use the HMI in chromium.
TOOLS := chromium mbpoll socat
system-packages:
	@missing=$$(for tool in $(TOOLS); do command -v $$tool >/dev/null || echo $$tool; done | xargs); [ -z "$$missing" ] \
	|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq $$missing; } \
	|| echo "Some tests will be skipped. To run them: sudo apt-get install $$missing"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[cluster,dev,pylon,train]'
	@touch $@ .venv/runtime.stamp
