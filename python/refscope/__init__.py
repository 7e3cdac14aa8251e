"""Explains CPython's reference counts."""
