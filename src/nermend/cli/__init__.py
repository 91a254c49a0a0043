"""The command line: parse options, call the library, print. A file for each command."""
