#include "mpi/tools/tools.hpp"

#include "mpi/binding/text.hpp"
#include "mpi/tools/catalogue.hpp"

namespace ductile::mpi {

void tools::TextOutput::set(std::string_view text) const {
  if (buffer != nullptr && length > 0) {
    copy_text(text, buffer, length);
  }
  length = static_cast<int>(text.size()) + 1;
}

void tools::require_initialized() {
  if (!the_tools->is_open()) {
    fail(code::not_initialized, "call MPI_T_init_thread first");
  }
}

void Tools::open() {
  const std::lock_guard lock(mutex);
  ++users_;
}

void Tools::close() {
  const std::lock_guard lock(mutex);
  tools::require_initialized();
  if (--users_ == 0) {
    handles = {};
    events.clear();
  }
}

void t_init_thread(int required, int& provided) {
  the_tools->open();
  provided = required;
}

void t_finalize() {
  the_tools->close();
}

}  // namespace ductile::mpi
