"""Measurements to a Machine."""
