"""The package's calls, apart from Reinit."""

import array
import ctypes
import os
import pathlib
import re
from concurrent.futures import ThreadPoolExecutor

import mpi4py

mpi4py.rc.fast_reduce = "NO_FAST_REDUCE" not in os.environ

import numpy
from mpi4py import MPI
from numpy.testing import assert_array_equal
from scenario import check, die, error_class_of, main

import ductile
from ductile import _constants, store, ulfm

WORLD = MPI.COMM_WORLD
RANK, SIZE = WORLD.rank, WORLD.size


def constants():
    loaded = re.search(r"/libmpi(_abi|\.so\.\d+)", pathlib.Path("/proc/self/maps").read_text())[1]
    folder = {"_abi": "", ".so.12": "ductile/mpich", ".so.40": "ductile/openmpi"}[loaded]
    header = pathlib.Path(os.environ["DUCTILE_BUILD"], "include", folder, "mpi.h").read_text()
    ours = {name: value for name, value in vars(_constants).items() if name.startswith("MPIX_")}
    ours.update({f"MPIX_REINIT_{role.name}": role.value for role in ductile.Role})
    check.assertIn("MPIX_FT", ours)
    check.assertEqual(ours, {name: int(re.search(rf"#define {name} (\w+)", header)[1], 0) for name in ours})


def store_buffers():
    whole = numpy.arange(SIZE * 12.0).reshape(-1, 4)
    own = whole[3 * RANK : 3 * RANK + 3]
    padded = numpy.pad(own, 1)
    records = numpy.array([(1.5, 2)], dtype=[("Omega", "f8"), ("count", "i2")])
    parts = {"c": own, "fortran": numpy.asfortranarray(own), "strided": padded[1:-1, 1:-1]}
    for name, part in parts.items():
        store.put(name, part, offset=numpy.int32(12 * RANK))
    store.put("bytes", b"ab", offset=2 * RANK)
    store.put("array", array.array("h", [RANK]), offset=RANK)
    store.put("scalar", numpy.float64(2.5))
    store.put("records", records)
    store.put("empty", numpy.zeros((0, 3)))
    check.assertIsNone(store.nbytes("c"))
    store.commit(WORLD)

    for name in parts:
        check.assertEqual(store.nbytes(name), whole.nbytes)
        around = numpy.zeros((3 * SIZE + 2, 6))
        for target in (numpy.zeros_like(whole), numpy.zeros_like(whole, order="F"), around[1:-1, 1:-1]):
            check.assertIs(store.get(name, target), True)
            assert_array_equal(target, whole)
        assert_array_equal(around, numpy.pad(whole, 1))
    backwards = numpy.zeros(3)
    store.get("c", backwards[::-1], offset=5)
    assert_array_equal(backwards, [7, 6, 5])
    text, short, scalar, copy = bytearray(3), ctypes.c_short(), numpy.zeros(()), numpy.zeros_like(records)
    check.assertTrue(
        store.get("bytes", text, 1) and store.get("array", short, 1) and store.get("scalar", scalar)
    )
    check.assertTrue(store.get("records", copy) and store.get("empty", numpy.zeros((0, 3))))
    check.assertEqual((text, short.value, scalar, copy.tolist()), (b"bab", 1, 2.5, [(1.5, 2)]))
    untouched = numpy.ones(4)
    check.assertIs(store.get("never", untouched) or store.get("never", untouched[::2]), False)
    assert_array_equal(untouched, 1)


def store_refusals():
    store.put("a", bytes(8))
    store.commit(WORLD)
    check.assertRaisesRegex(TypeError, "read-only", store.get, "a", bytes(8))
    check.assertRaisesRegex(TypeError, "Python objects", store.put, "a", numpy.array([{}]))
    check.assertRaisesRegex(TypeError, "Python objects", store.get, "a", numpy.zeros(1, [("x", "O")]))
    check.assertRaises(TypeError, store.put, "a", [1, 2])
    particles = numpy.zeros(1, [("x", "u2"), ("mass", "u4"), ("v", "u2")])
    check.assertRaisesRegex(TypeError, "some fields", store.get, "a", particles[["x", "v"]])
    check.assertTrue(store.get("a", particles[:1]))
    check.assertRaises(TypeError, store.put, "a", b"x", 0.5)
    check.assertRaisesRegex(ValueError, "null", store.put, "a\0b", b"x")
    check.assertRaises(OverflowError, store.put, "a", numpy.zeros(1), 2**61)
    check.assertEqual(error_class_of(store.put, "a", b"x", -1), MPI.ERR_ARG)
    check.assertEqual(error_class_of(store.get, "a", bytearray(9)), MPI.ERR_ARG)
    check.assertEqual(error_class_of(store.commit, MPI.COMM_NULL), MPI.ERR_COMM)


def timed_wait_before_region():
    if RANK == 0:
        check.assertRaises(TimeoutError, ductile.Dictionary("shared").wait, "optional", 1.5)
    check.assertEqual(ductile.resilient(lambda comm: comm.allreduce(1)), SIZE)


def dictionary():
    shared = ductile.Dictionary("shared")
    if RANK == 0:
        shared["größe"] = " π; 2 "
    check.assertEqual(shared.wait("größe"), " π; 2 ")
    check.assertEqual(WORLD.allreduce(shared.add("claim", str(RANK))), 1)
    check.assertEqual(len(set(WORLD.allgather(shared.setdefault("leader", str(RANK))))), 1)
    check.assertEqual(WORLD.allreduce(shared.pop("leader", None) is not None), 1)
    check.assertRaisesRegex(TimeoutError, "never", shared.wait, "never", 0.01)

    own = ductile.Dictionary(f"own {RANK}", scope="host")
    own.update({"a": "1", "b": ""}, c="3")
    own["a"] = "one"
    check.assertEqual(
        (own["a"], own["b"], own.get("d"), "c" in own, own.pop("c")), ("one", "", None, True, "3")
    )
    check.assertRaises(KeyError, own.__getitem__, "c")
    check.assertRaises(KeyError, own.__delitem__, "c")
    check.assertRaises(ValueError, own.__delitem__, "a;b")
    check.assertRaises(TypeError, own.update, d="4", e=5)
    check.assertEqual((own.get("a"), own.get("d")), ("one", None))
    with check.assertRaises(MPI.Exception):
        for length in range(250, 2000):
            own["long"] = "x" * length
            check.assertEqual(len(own["long"]), length)
    own.remove()
    check.assertEqual(error_class_of(own.get, "a"), MPI.ERR_NAME)


def dictionary_listing():
    shared = ductile.Dictionary("shared")
    shared[f"rank {RANK}"] = str(RANK)
    WORLD.Barrier()
    expected = {f"rank {rank}": str(rank) for rank in range(SIZE)}
    check.assertEqual((len(shared), sorted(shared), dict(shared.items())), (SIZE, sorted(expected), expected))
    check.assertTrue(shared == expected)
    WORLD.Barrier()
    shared.clear()
    check.assertEqual(shared.copy(), {})


def endpoints():
    """The processes have 0, 1, 2, ... endpoints. Each communicator's first call is a reduction of objects."""
    total = sum(range(SIZE))

    def work(own):
        for comm in (own, own.Dup(), own.Split(), own.Create_cart([total]), own.Create(own.group)):
            check.assertEqual(comm.allreduce([comm.rank]), list(range(total)))
        return own.rank

    check.assertRaisesRegex(MPI.Exception, "1024", ductile.create_endpoints, WORLD, 1025)
    with ThreadPoolExecutor(SIZE) as threads:
        ranks = list(threads.map(work, ductile.create_endpoints(WORLD, RANK)))
    check.assertEqual(WORLD.allreduce(ranks), list(range(total)))


def ulfm_repair():
    check.assertTrue(ulfm.is_enabled())
    comm = WORLD.Dup()
    check.assertEqual(ulfm.agree(comm, ~(1 << RANK)), ~0b111)
    if RANK == 1:
        die()
    check.assertEqual(error_class_of(comm.recv, None, 1), ulfm.ERR_PROC_FAILED)
    check.assertEqual(error_class_of(comm.Irecv(bytearray(1)).Wait), ulfm.ERR_PROC_FAILED_PENDING)
    check.assertFalse(ulfm.is_revoked(comm))
    check.assertEqual(error_class_of(ulfm.agree, comm, 1), ulfm.ERR_PROC_FAILED)
    check.assertEqual(MPI.Group.Translate_ranks(ulfm.get_failed(comm), [0], comm.group), [1])
    check.assertEqual((ulfm.ack_failed(comm, 0), ulfm.ack_failed(comm)), (0, 1))
    flag = array.array("i", [RANK + 1])
    ulfm.iagree(comm, flag).Wait()
    check.assertEqual(flag[0], 1)
    check.assertRaises(ValueError, ulfm.iagree, comm, numpy.zeros(1))
    if RANK == 0:
        ulfm.revoke(comm)
    check.assertEqual(error_class_of(comm.recv, None, 0, 5), ulfm.ERR_REVOKED)
    check.assertTrue(ulfm.is_revoked(comm))
    later, request = ulfm.ishrink(comm)
    request.Wait()
    for survivors in (later, ulfm.shrink(comm)):
        check.assertEqual(survivors.allreduce([RANK]), [0, 2])


def ulfm_revoke_reduction():
    """Rank 2 misses the dead rank's term. Ranks 0 and 1 wait for the living, on mpi4py's own duplicate."""
    WORLD.allreduce(1)
    ulfm.agree(WORLD, 1)
    if RANK == 3:
        die()
    check.assertIn(error_class_of(WORLD.allreduce, 1), (ulfm.ERR_PROC_FAILED, ulfm.ERR_REVOKED))
    ulfm.revoke(WORLD)
    check.assertEqual(ulfm.shrink(WORLD).allreduce(1), 3)


def checkpoint():
    store.put("rank", bytes([RANK]), RANK)
    store.commit(WORLD)
    restarted = WORLD.allreduce(RANK == 0 and ductile.checkpoint(), MPI.LOR)
    ranks = bytearray(SIZE)
    check.assertEqual((store.get("rank", ranks), list(ranks)), (True, list(range(SIZE))))
    print("restarted" if restarted else "saved")


main(globals())
