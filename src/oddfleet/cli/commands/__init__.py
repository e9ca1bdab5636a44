"""One module for each command: options in, printing out."""
