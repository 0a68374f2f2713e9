"""One module for each subcommand of `specviz`."""
