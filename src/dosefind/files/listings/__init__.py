"""Cells to a trial. What is not understood becomes a question."""
