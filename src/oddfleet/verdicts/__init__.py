"""What analysts decide: which verdicts stand, the queue, visit lists and label files."""
