# The newest Python that onnxruntime is built for, or else the system's, as on a Jetson.
PYTHON ?= $(shell command -v python$(file <.python-version) || echo python3)
# Two environments, so that running the camera never installs torch.
RUN := .venv
DEV := .venv-dev
# `make test MARKS=` runs the slow tests too.
MARKS := not slow

.PHONY: run test lint picture

run: $(RUN)/installed
	$(RUN)/bin/veilcam serve $(ARGS)

test: $(DEV)/installed
	$(DEV)/bin/pytest -m '$(MARKS)' $(ARGS)

lint: $(DEV)/installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

picture: $(RUN)/installed
	$(RUN)/bin/python docs/demo.py docs/demo.jpg

$(RUN)/installed: pyproject.toml
	$(PYTHON) -m venv $(RUN)
	$(RUN)/bin/pip install --quiet --editable .
	touch $@

$(DEV)/installed: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install --quiet --editable '.[dev,lab,cluster,ros]'
	touch $@
