"""What a column without a role could mean. Each check asks its question and returns True."""
