PYTHON ?= python3
VENV ?= .venv
MEDIAPIPE ?= $(VENV)/mediapipe
LANDMARKER ?= $(VENV)/landmarker
BIN := $(VENV)/bin
SAMPLE = $$($(BIN)/python -c "from matplotlib import cbook; print(cbook.get_sample_data('grace_hopper.jpg', False))")

WHEEL := $(VENV)/wheel
NEWEST_PYTHON ?= $(shell $(PYTHON) .ci/newest_python.py)
# Of the extras, these need only numba, and only where they render heads.
TOOL_TESTS := tests/cli tests/media tests/pipeline tests/tracking
KIT_TESTS := $(addprefix tests/cli/test_,corrections.py export.py inspect.py overrides.py)
RENDERING = $(filter-out $(KIT_TESTS),$(shell grep -rl --include='*.py' datasets.rendering $(TOOL_TESTS)))

.PHONY: run train dev test test-wheel notebooks bench reproduce

# Print and draw the pose in a public-domain photo that matplotlib ships.
run: $(VENV)/tool.installed
	@mkdir -p outputs && cp "$(SAMPLE)" outputs/
	$(BIN)/nosepose predict outputs/grace_hopper.jpg --draw outputs/drawn
	@echo "The drawing is outputs/drawn/grace_hopper.jpg"

# Options go in ARGS, as in: make train ARGS="dataset=afw"
train: $(VENV)/train.installed
	$(BIN)/python train.py $(ARGS)

dev: $(VENV)/dev.installed

test: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest --nbmake --nbmake-timeout=900 --numprocesses=2 --dist=loadfile

# Test the tool as a new user gets it: the wheel, on the newest Python and dependencies.
# The tests run from a copy, where they cannot import the checkout. numba comes last, as it
# holds NumPy back.
test-wheel:
	"$(NEWEST_PYTHON)" -m venv --clear $(WHEEL)
	$(WHEEL)/bin/python -m pip install --quiet --no-compile . hypothesis psutil pytest
	cp -R tests pyproject.toml $(WHEEL)
	cd $(WHEEL) && PYTHONPATH= bin/pytest $(TOOL_TESTS) $(addprefix --ignore=,$(KIT_TESTS) $(RENDERING)) $(ARGS)
	$(WHEEL)/bin/python -m pip install --quiet --no-compile numba
	cd $(WHEEL) && PYTHONPATH= bin/pytest $(RENDERING) $(ARGS)

# Run the notebooks and keep their outputs, which GitHub shows.
notebooks: dev
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest --nbmake --nbmake-timeout=900 --overwrite notebooks

# Rewrite the tables in docs/results.md; docs/benchmarks.md says what data they need.
bench: $(VENV)/train.installed $(MEDIAPIPE)/installed $(LANDMARKER)/installed
	$(BIN)/python -m benchmarks --mediapipe $(MEDIAPIPE)/bin/python --landmarker $(LANDMARKER)/bin/python $(ARGS)

# Run the papers' experiments whose data is present, and write docs/reproduction.md.
reproduce: $(VENV)/train.installed
	$(BIN)/python -m benchmarks.reproduction $(ARGS)

# Apart, as its OpenCV clashes with ours. The later release has no Face Mesh.
$(MEDIAPIPE)/installed: RELEASE = 0.10.14
$(LANDMARKER)/installed: RELEASE = 1.5.0
$(MEDIAPIPE)/installed $(LANDMARKER)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet mediapipe==$(RELEASE)
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

extras.train := [train]
extras.dev := [train,app,dev]

$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(extras.$*)"
	@touch $@
