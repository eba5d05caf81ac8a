"""Whole trials under true curves: exactly, by cohort, and in calendar time."""
