"""The local HTTP server of `oddfleet review`."""
