.PHONY: soak test-recipes

soak: install $(VENV)/test.installed
	REFSCOPE_SOAK_ROUNDS=200 pytest -q -s tests/production/test_under_load.py

# `make test` skips the recipes unless these servers are installed.
test-recipes: install $(VENV)/test.installed
	python -m pip install --quiet -r tests/production/requirements.txt
	pytest -q tests/production/test_recipes.py
