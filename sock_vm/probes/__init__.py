"""Snapshots and check-ins to facts: copies, daemons, cron, at and systemd. Needs no VM."""
