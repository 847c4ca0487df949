"""The `fastml` command. It parses its arguments before it imports anything heavy."""
