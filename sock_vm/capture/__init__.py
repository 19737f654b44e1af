"""A guest's disk and memory, read on the host into a snapshot."""
