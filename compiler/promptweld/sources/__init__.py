"""Turns a project's files into typed models that keep their source positions."""
