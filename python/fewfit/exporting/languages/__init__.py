"""One printer for each language that a model can be exported to."""
