"""Why an entity scores as it does, since when, and by how much."""
