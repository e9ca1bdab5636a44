"""What the analyst already knows: labels, sites and exemptions."""
