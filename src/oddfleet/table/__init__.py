"""The row job: which rows of a table are odd, and why."""
