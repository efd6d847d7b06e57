"""One module of tables for each method."""
