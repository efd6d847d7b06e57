"""Tables larger than memory, as Dask blocks."""
