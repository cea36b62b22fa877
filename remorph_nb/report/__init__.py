"""Running notebooks with papermill, and turning them into self-contained HTML."""
