"""The default model for rows: the distance to the ordinary ones, and values that the rest of their row belies."""
