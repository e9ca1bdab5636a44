"""What each entity should have done: its signals, its rhythm and its peers."""
