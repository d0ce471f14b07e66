"""The one YAML file, split by topic."""
