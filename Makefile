PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SAMPLE = $$($(BIN)/python -c "from matplotlib import cbook; print(cbook.get_sample_data('grace_hopper.jpg', False))")

.PHONY: run train test

# Print and draw the pose in a public-domain photo that matplotlib ships.
run: $(VENV)/tool.installed
	@mkdir -p outputs && cp "$(SAMPLE)" outputs/
	$(BIN)/nosepose predict outputs/grace_hopper.jpg --draw outputs/drawn
	@echo "The drawing is outputs/drawn/grace_hopper.jpg"

# Options go in ARGS, as in: make train ARGS="dataset=afw"
train: $(VENV)/train.installed
	$(BIN)/python train.py $(ARGS)

test: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest --nbmake --numprocesses=2 --dist=loadfile

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

extras.train := [train]
extras.dev := [train,dev]

$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(extras.$*)"
	@touch $@
