"""Verdicts to scores and their statistics. Pure: it needs a run folder and nothing else."""
