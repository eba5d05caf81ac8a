"""The documents of a design with arms. Each arm's part is laid out as a single trial's is."""
