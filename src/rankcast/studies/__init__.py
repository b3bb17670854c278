"""Experiments that combine the stages."""
