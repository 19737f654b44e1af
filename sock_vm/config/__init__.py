"""YAML files, read into frozen and validated types."""
