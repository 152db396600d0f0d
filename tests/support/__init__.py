"""Helpers that the unit and integration tests share."""
