"""What needs several entities at once: rings, moves and balances. A second, small pass over a scored fleet."""
