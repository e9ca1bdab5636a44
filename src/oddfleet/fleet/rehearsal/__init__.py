"""Schemes, planted in copies of the fleet's own entities."""
