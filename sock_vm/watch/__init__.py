"""A live lab as the host sees it: snapshots, check-ins, and waiting for them."""
