#include "mpi/library.hpp"

#include "mpi/collective/op.hpp"
#include "mpi/datatype/datatype.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/errors/error_codes.hpp"
#include "mpi/group/group.hpp"
#include "mpi/info/environment.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/reinit/recovery.hpp"
#include "mpi/request/request_table.hpp"
#include "mpi/send_buffer/send_buffer.hpp"
#include "mpi/tools/tools.hpp"

namespace ductile::mpi {

void create_library(const AbiProfile& profile) {
  the_abi.create(profile);
  the_requests.create();
  the_error_codes.create(profile.last_error_code);
  the_send_buffer.create();
  the_leftover_sends.create();
  the_world_model.create();

  ObjectTable& objects = the_objects.create();
  add_predefined_errhandlers(objects);
  add_predefined_datatypes(objects);
  add_predefined_ops(objects);
  add_predefined_groups(objects);
  add_predefined_infos(objects);
  the_null_file.create(Kind::file, Ref(static_cast<Errhandler*>(objects.find(constant::errors_return))))
      .make_immortal();

  // Apart from messaging::CallHook, these two are the only ways in which a lower folder calls a higher one.
  the_lifecycle.create(the_tools.create().events);
  the_rollback = &the_recovery.create();
}

}  // namespace ductile::mpi
