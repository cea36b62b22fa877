"""Estimating missing landmarks, and finding out how far to trust the estimates."""
