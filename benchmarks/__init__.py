"""fewfit beside its peers. See README.md."""
