"""Errors that the command line prints as one message, with no traceback."""


class Error(Exception):
    """Something that the user can put right. `hint` says how."""

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause} {hint}".strip())


class LabError(Error):
    """The lab broke through no act of the agent's, so the trial may be played again."""
