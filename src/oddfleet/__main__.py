"""`python -m oddfleet`."""

from oddfleet.cli import main

main()
