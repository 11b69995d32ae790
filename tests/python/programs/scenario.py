"""What the programs share. Each runs the function that its argument names."""

import os
import pathlib
import re
import signal
import sys
import unittest

from mpi4py import MPI

import ductile

check = unittest.TestCase()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def epoch():
    return ductile.reinit_state().epoch


def error_class_of(call, *arguments):
    with check.assertRaises(MPI.Exception) as caught:
        call(*arguments)
    return caught.exception.Get_error_class()


def main(functions):
    lib = pathlib.Path(os.environ["DUCTILE_BUILD"]) / "lib"
    libraries = re.findall(r"/.*/libmpi\w*\.so.*", pathlib.Path("/proc/self/maps").read_text())
    check.assertEqual({pathlib.Path(library).parent for library in libraries}, {lib})
    check.assertEqual(pathlib.Path(ductile.__file__), lib / "python/ductile/__init__.py")
    functions[sys.argv[1]]()
    print("passed")
