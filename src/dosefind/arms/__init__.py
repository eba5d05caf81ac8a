"""The verbs, for a design with arms. Each arm is decided by the ordinary engines and rules."""
