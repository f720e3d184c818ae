"""Keeping standard output clean for a program that reads it."""

import os

_OUTPUT, _ERROR = 1, 2


def reserve_standard_output() -> int:
    """Returns the only descriptor that still leads there. What libraries and children print goes to standard error."""
    reserved = os.dup(_OUTPUT)
    os.dup2(_ERROR, _OUTPUT)
    return reserved
