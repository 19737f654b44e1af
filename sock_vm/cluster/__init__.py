"""Trials on many machines, by way of Dask. Nothing outside this package imports it."""
