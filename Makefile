# Every target sets up what it needs in .venv, at the versions in constraints.txt.

PYTHON ?= $(firstword $(foreach name,python3.11 python3.12 python3.13 python3,\
	$(shell $(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin
INSTALL := @$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt \
	--build-constraints constraints.txt

.PHONY: install demo test lint generate pins
.NOTPARALLEL:

install: .venv/.kafka
	@echo "Installed. Run $(BIN)/hubbub --help"

demo: .venv/.plain
	@printf '\nThe samples are made up; the results are computed now. The first run downloads two models.\n\n'
	$(BIN)/hubbub threads samples/chat-en.jsonl --lang en
	@echo
	$(BIN)/hubbub threads samples/chat-ko.jsonl
	@echo
	$(BIN)/hubbub skills samples/queries.jsonl --lang en

test: lint
	$(BIN)/pytest $(PYTEST_ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/.dev
	$(BIN)/python scripts/generate_protobuf.py
	$(BIN)/python scripts/generate_settings_docs.py

# Keeps the present pins where it can; PINS_ARGS=--upgrade moves them all.
pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --all-extras \
		--group dev pyproject.toml --output-file constraints.txt $(PINS_ARGS)

$(BIN)/uv:
	$(if $(PYTHON),,$(error Hubbub needs Python 3.11 or newer; name one with PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.plain: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing Hubbub into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.kafka: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[kafka]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing the test tools. They include PyTorch, the models' reference: several GB the first time."
	$(INSTALL) --editable '.[kafka,train]' --group dev
	@touch $@
