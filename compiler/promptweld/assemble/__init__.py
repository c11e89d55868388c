"""Selects, orders and proves: a pure function from sources to bundles."""
