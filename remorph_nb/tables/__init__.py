"""One reader of tables as people save them, and one vocabulary for what they hold."""
