"""Taggers of our own."""
