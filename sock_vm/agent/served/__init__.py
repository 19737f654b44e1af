"""A model that a server runs. Inspect's providers speak to it, and this package decides what a result depends on."""
