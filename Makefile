PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/run.done
	$(BIN)/explore

# The tests start many Python processes, each of which would otherwise compile the source again.
test: export PYTHONDONTWRITEBYTECODE =
test: .venv/test.done
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/run.done: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/test.done: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install -r requirements.txt
	touch $@ .venv/run.done
