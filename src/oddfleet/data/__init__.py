"""Files -> typed table -> panel."""
