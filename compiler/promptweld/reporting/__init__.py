"""Presents builds and diagnostics to people and to CI."""
