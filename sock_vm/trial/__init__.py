"""One trial, from a clean lab to its evidence."""
