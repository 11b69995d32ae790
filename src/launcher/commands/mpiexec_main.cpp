#include "launcher/agent/host_recorder.hpp"
#include "launcher/commands/mpiexec.hpp"

int main(int argc, char** argv) {
  using namespace ductile::launcher;
  return argv[0] == recorder_program ? run_recorder() : run_mpiexec({argv + 1, argv + argc});
}
