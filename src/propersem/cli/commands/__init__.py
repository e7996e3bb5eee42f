"""One module for each command; see `cli.build_parser`."""
