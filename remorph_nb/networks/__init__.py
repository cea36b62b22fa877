"""A small trainer for stacks of linear networks, many at a time."""
