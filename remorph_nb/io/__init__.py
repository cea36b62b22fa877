"""Reading and writing landmark files."""
