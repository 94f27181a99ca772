# SPDX-License-Identifier: GPL-2.0
"""The one way in which the lab reports a failure."""


class LabError(Exception):
    """A failure that the user can act on: its cause, and the part of a log that shows it."""

    def __init__(self, cause: str, log: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.log = log

    def __str__(self) -> str:
        return f"{self.cause}\n{self.log.rstrip()}" if self.log.strip() else self.cause


class Finding(LabError):
    """The guest's kernel or a device model has seen the code under test do wrong."""
