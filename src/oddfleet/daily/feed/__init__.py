"""An update's readings, held against the history before any is stored."""
