"""Loads verified builds and renders prompts from them."""
