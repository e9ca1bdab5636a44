"""Files, folders and databases as tables, and tables as files."""
