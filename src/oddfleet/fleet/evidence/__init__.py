"""The sources of evidence, and their fusion into one score."""
