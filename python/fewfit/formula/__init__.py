"""The expression form that every model is printed and exported from, and its text."""
