PYTHON ?= python3
# Two environments, so that running the camera never installs torch.
RUN := .venv
DEV := .venv-dev

.PHONY: run test lint

run: $(RUN)/installed
	$(RUN)/bin/veilcam serve $(ARGS)

test: $(DEV)/installed
	$(DEV)/bin/pytest $(ARGS)

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy

$(RUN)/installed: pyproject.toml
	$(PYTHON) -m venv $(RUN)
	$(RUN)/bin/pip install --quiet --editable .
	touch $@

$(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install --quiet --editable '.[dev,lab,cluster]'
	touch $@
