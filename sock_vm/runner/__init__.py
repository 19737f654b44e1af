"""Many trials: the run matrix, its workers, resuming, and calibration."""
