"""The versioned record of a run: raw facts, written once and read by everything that judges them."""

FORMAT = 2
