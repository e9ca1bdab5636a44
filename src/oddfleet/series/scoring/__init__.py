"""How odd each step is, and which windows pass the limit that noise stays under."""
