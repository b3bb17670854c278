"""The Machine model, its YAML files, and where ranks lie on it."""
