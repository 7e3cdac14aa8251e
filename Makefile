# Every target sets up what it needs inside $(VENV). For another interpreter:
#   make test PYTHON=python3.14 VENV=build/venv-3.14
PYTHON ?= python3
VENV ?= .venv
WERROR ?= OFF
PYTEST_FLAGS ?=

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
C_FILES = $(shell find src tests bench -name '*.[ch]')

.PHONY: demo test test-c test-python sanitize lint format bench install clean
.PRECIOUS: $(VENV)/%.installed

demo: install
	refscope model examples/cycle.py
	refscope run -o build/demo.snapshot examples/shop.py

test: test-c test-python

# A leak check captures its whole process, so those tests run apart from the others' imports.
test-python: install $(VENV)/test.installed
	pytest -q -n 2 --ignore tests/leaks $(PYTEST_FLAGS)
	pytest -q -n 2 tests/leaks $(PYTEST_FLAGS)

# $(call c-tests,FOLDER,CMAKE_OPTIONS)
define c-tests
	cmake -S . -B $(1) -G Ninja --log-level=WARNING -DREFSCOPE_TESTS=ON \
		-DREFSCOPE_WERROR=$(WERROR) $(2)
	cmake --build $(1)
	ctest --test-dir $(1) --output-on-failure
endef

test-c: $(VENV)/build.installed
	$(call c-tests,build/native)

sanitize: $(VENV)/build.installed
	$(call c-tests,build/sanitize,-DREFSCOPE_SANITIZE=ON)

lint: $(VENV)/test.installed $(VENV)/lint.installed
	@clang-format --dry-run --Werror $(C_FILES)
	ruff check
	ruff format --check
	mypy
	cmake -S . -B build/lint -G Ninja --log-level=WARNING -DREFSCOPE_TESTS=ON \
		-DREFSCOPE_EXTENSION=ON -DPython_EXECUTABLE=$(BIN)/python -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
	echo $(filter %.c,$(C_FILES)) | xargs -n 4 -P 2 clang-tidy --quiet -p build/lint

format: $(VENV)/lint.installed
	@clang-format -i $(C_FILES)
	ruff check --fix-only --quiet
	ruff format --quiet

bench: install $(VENV)/bench.installed
	python bench/run.py $(BENCH_FLAGS)

install: $(VENV)/build.installed
	python -m pip install --quiet --no-build-isolation --no-deps . \
		--config-settings=build-dir=build/$(notdir $(VENV))-wheel \
		--config-settings=cmake.define.REFSCOPE_WERROR=$(WERROR)

$(VENV)/%.installed: requirements/%.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

clean:
	rm -rf build $(VENV)

-include $(wildcard tests/*.mk tests/*/*.mk)
