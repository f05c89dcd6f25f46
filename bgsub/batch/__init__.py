"""Runs many jobs: one after another, on local processes, or on a Dask cluster."""
