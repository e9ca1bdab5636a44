"""Which column is what: ids, times, steps and channels."""
