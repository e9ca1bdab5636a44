"""The local review server: judge cases, and let the ranking learn."""
