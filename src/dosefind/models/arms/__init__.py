"""The models of a trial with arms. Each is fitted to the rows of a `core.stack.Stack`."""
