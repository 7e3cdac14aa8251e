# Checks publicly reported leaks on the affected and the fixed version of each project.
.PHONY: real-leaks real-leaks-pip

real-leaks-pip: install
	python tests/leaks/real_leaks.py build/real-leaks pip

# Needs micromamba, for the old CPythons.
real-leaks: install
	python tests/leaks/real_leaks.py build/real-leaks pip cpython
