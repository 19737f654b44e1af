"""Findings to verdicts. Needs no VM."""
