"""Evidence from receipt lines: what is sold, at what price, when, how and by whom."""
