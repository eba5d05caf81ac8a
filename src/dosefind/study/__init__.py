"""The record of a running trial: its designs, meetings and decisions."""
