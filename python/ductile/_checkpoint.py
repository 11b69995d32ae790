"""MPIX_Checkpoint."""

import ctypes

from ductile._library import call


def checkpoint() -> bool:
    """Saves the whole job. One process calls it.

    Returns False once the checkpoint is durable, and returns again, with True, after each restart from it.
    """
    restarted = ctypes.c_int()
    call("MPIX_Checkpoint", ctypes.byref(restarted))
    return bool(restarted)
