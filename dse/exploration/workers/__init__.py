"""Where designs are evaluated: here, in worker processes, or on a Dask cluster."""
