"""What a rollback does to a Python program."""

import contextlib
import gc
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy
from mpi4py import MPI
from scenario import check, die, epoch, error_class_of, main

import ductile
from ductile import Role

try:
    from mpi4py.util import pkl5
except ImportError:  # mpi4py 3.0
    pkl5 = None

WORLD = MPI.COMM_WORLD


def unwinds_past_handlers():
    events = []

    @contextlib.contextmanager
    def resource():
        try:
            yield
        finally:
            events.append("exit")

    def solve(comm):
        if epoch() > 0:
            return comm.allgather(ductile.reinit_state())
        if comm.rank == 1:
            comm.recv(source=0), comm.recv(source=2)
            die()
        with resource():
            try:
                comm.send("ready", 1)
                comm.recv(source=1)
            except (MPI.Exception, Exception):
                events.append("swallowed")
            except ductile.Rollback:
                events.append("rollback")
                raise
            finally:
                # An asynchronous exception would cut this short.
                time.sleep(0.02)
                events.append(sum(range(100)))

    check.assertEqual(
        ductile.resilient(solve), [(Role.SURVIVOR, 1), (Role.REPLACEMENT, 1), (Role.SURVIVOR, 1)]
    )
    check.assertEqual(events, [] if WORLD.rank == 1 else ["rollback", 4950, "exit"])


def use_object_calls(comm):
    rank, size = comm.rank, comm.size
    check.assertEqual(comm.allreduce([rank]), list(range(size)))
    check.assertEqual(comm.scan(1), rank + 1)
    check.assertEqual(comm.bcast({"root": rank}), {"root": 0})
    check.assertEqual(comm.alltoall([rank] * size), list(range(size)))
    gathered = comm.gather(rank)
    check.assertEqual(comm.scatter(gathered), rank)
    request = comm.isend(numpy.full(50_000, rank), (rank + 1) % size)
    check.assertEqual(comm.recv(source=(rank - 1) % size)[-1], (rank - 1) % size)
    request.wait()


def use_all_communicators(comm):
    for each in (comm, MPI.COMM_SELF, comm.Dup(), comm.Split(comm.rank % 2)):
        use_object_calls(each)
        if pkl5 is not None:
            use_object_calls(pkl5.Intracomm(each))


def object_calls():
    """Ranks die by a timer, and so within any of the calls."""
    MPI.COMM_SELF.allreduce(1)

    def solve(comm):
        use_all_communicators(comm)
        turn = comm.bcast(epoch())
        if turn < 6 and comm.rank == turn % comm.size and comm.size > 2:
            threading.Timer(random.uniform(0, 0.02), die).start()
        while turn < 6 and comm.size > 2:
            use_all_communicators(comm)

    ductile.resilient(solve)
    use_all_communicators(WORLD)


def returned_rank():
    def solve(comm):
        turn = comm.allreduce(epoch(), MPI.MAX)
        if turn == 0 and comm.rank == 1:
            time.sleep(0.1)
            die()
        return turn

    check.assertEqual(ductile.resilient(solve), 1)


def stale_objects():
    old = {}

    def solve(comm):
        if epoch() == 0:
            old["comm"] = comm.Dup()
            old["win"] = MPI.Win.Allocate(64, comm=comm)
            old["file"] = MPI.File.Open(comm, "file", MPI.MODE_CREATE | MPI.MODE_RDWR)
            sent = comm.isend("old", comm.rank, tag=1)
            old["message"] = comm.mprobe(comm.rank, tag=1)
            old["requests"] = [sent, comm.irecv(tag=2), comm.Recv_init(bytearray(1), tag=3), comm.Ibarrier()]
            comm.Barrier()
            raise ductile.Rollback
        new = [comm.Dup() for _ in range(10)]
        check.assertNotIn(old["comm"], new)
        check.assertEqual(error_class_of(old["comm"].allreduce, 1), MPI.ERR_COMM)
        check.assertEqual(error_class_of(old["comm"].Free), MPI.ERR_COMM)
        check.assertEqual(error_class_of(old["win"].Fence), MPI.ERR_WIN)
        check.assertEqual(error_class_of(old["file"].Close), MPI.ERR_FILE)
        check.assertEqual(error_class_of(old["message"].Recv, bytearray(99)), MPI.ERR_REQUEST)
        # The library's handles of requests come round after 256 uses.
        for _ in range(600):
            requests = [comm.Irecv(bytearray(1), comm.rank) for _ in range(8)]
            for stale in old["requests"]:
                check.assertEqual(error_class_of(stale.Test), MPI.ERR_REQUEST)
            for request in requests:
                comm.Send(b"x", comm.rank)
                request.Wait()
        old.clear()
        gc.collect()
        MPI.REQUEST_NULL.Wait()

    ductile.resilient(solve)


def long_computation():
    def solve(comm):
        if epoch() == 0:
            if comm.rank == 1:
                die()
            while True:
                ductile.test_failure()
        ductile.test_failure()

    ductile.test_failure()
    ductile.resilient(solve)
    check.assertEqual(epoch(), 1)


def disguised_failure():
    """As h5py does, the function turns the failure into an error of its own. Then it swallows the next."""

    def solve(comm):
        turn = epoch()
        try:
            if turn < 2 and comm.rank == 1:
                die()
            comm.Barrier()
        except ductile.Rollback:
            if turn == 0:
                raise OSError("cannot write") from None
        return turn

    check.assertEqual(ductile.resilient(solve), 2)


def threads():
    def work(endpoint):
        check.assertEqual(endpoint.allreduce(1), 4)
        if epoch() == 0 and endpoint.rank == 3:
            die()
        return endpoint.allreduce(endpoint.rank)

    def solve(comm):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(work, ductile.create_endpoints(comm, 2)))

    check.assertEqual(ductile.resilient(solve), [6, 6])


def ordinary_errors():
    usual_init = MPI.Exception.__init__

    def solve(comm):
        check.assertEqual(error_class_of(comm.send, 1, 99), MPI.ERR_RANK)
        check.assertRaisesRegex(MPI.Exception, "not from within", ductile.resilient, print)
        return "result"

    check.assertEqual(ductile.resilient(solve), "result")
    check.assertEqual(ductile.reinit_state(), (Role.NEW, 0))
    check.assertRaisesRegex(MPI.Exception, "only once", ductile.resilient, print)
    check.assertIs(MPI.Exception.__init__, usual_init)


def checkpoint_in_region():
    """The job saves itself, and after the restart a rank dies."""

    def solve(comm):
        comm.allreduce(1)
        if comm.bcast(comm.rank == 0 and epoch() == 0 and ductile.checkpoint()):
            die() if comm.rank == 1 else comm.Barrier()
        return comm.allreduce(epoch())

    print("epochs", ductile.resilient(solve))


main(globals())
