"""Named blocks of numbers that describe an entity."""
