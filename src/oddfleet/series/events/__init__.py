"""From alarms to events: their extent, what was expected of them, and why they are odd."""
