// Uses the C++ bindings of Open MPI 4. Every rank prints "done".
#include <mpi.h>

#include <cstdio>

int main(int argc, char** argv) {
  MPI::Init(argc, argv);
  MPI::Intracomm copy = MPI::COMM_WORLD.Dup();
  MPI::Datatype pair = MPI::DOUBLE.Create_contiguous(2);
  int sum = 1;
  copy.Allreduce(MPI::IN_PLACE, &sum, 1, MPI::INT, MPI::SUM);
  const bool is_right = sum == 2 && pair.Get_size() == 16;
  pair.Free();
  MPI::Finalize();
  std::puts(is_right && pair == MPI::DATATYPE_NULL ? "done" : "wrong");
}
