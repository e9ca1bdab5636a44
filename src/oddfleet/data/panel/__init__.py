"""Rows into one array of entities x channels x time."""
