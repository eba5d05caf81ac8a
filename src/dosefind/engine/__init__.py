"""Decisions from data: for one trial at a meeting, for a batch, and with pending outcomes."""
