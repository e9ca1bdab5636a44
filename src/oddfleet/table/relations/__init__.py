"""What an auditor would learn of a table: what determines what, what things cost, and which payments are one."""
