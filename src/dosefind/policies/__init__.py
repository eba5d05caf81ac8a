"""What decides the next dose: the model-based policy, and a file for each counting design."""
