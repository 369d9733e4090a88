PYTHON ?= python3
BIN := .venv/bin
PEER := .venv/label-studio

.PHONY: demo test lint benchmark install

demo: install
	$(BIN)/dermstudy demo $(ARGS)

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install $(PEER)/installed
	$(BIN)/python -m benchmarks --label-studio $(PEER)/bin/label-studio $(ARGS)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "DermStudy needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --progress-bar off -c constraints.txt -e '.[inference,heic,postgres,dev]'
	touch $@

# In an environment of its own. Where it does not install, the benchmark uses its recorded figures.
$(PEER)/installed:
	-$(PYTHON) -m venv $(PEER) && $(PEER)/bin/pip install --progress-bar off label-studio==1.23.2 && touch $@
