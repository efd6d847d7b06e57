"""The `fewfit` command: one thin module for each subcommand."""
