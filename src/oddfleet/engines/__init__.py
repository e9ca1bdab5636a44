"""Where a fleet lies while it is scored: in memory, in shards on disk, or on Spark."""
