// Creates the library's state as it is loaded, before any code that could call it.
#include "abi/chain.hpp"
#include "abi/conversion.hpp"
#include "abi/mixed_abis.hpp"
#include "mpi/library.hpp"
#include "runtime/direct_launch.hpp"
#include "runtime/line_buffering.hpp"
#include "undo/capture/hook_watcher.hpp"

namespace ductile::abi {
namespace {

[[gnu::constructor]] void load_library() {
  refuse_if_shadowed();
  runtime::prepare_direct_launch();
  undo::prepare_to_be_saved();
  runtime::buffer_output_by_line();
  route_through_chain_if_wanted();
  mpi::create_library({
      .title = abi_title,
      .version = abi_version,
      .subversion = abi_subversion,
      .max_error_string = MPI_MAX_ERROR_STRING,
      .max_info_key = MPI_MAX_INFO_KEY,
      .max_info_value = MPI_MAX_INFO_VAL,
      .max_library_version = MPI_MAX_LIBRARY_VERSION_STRING,
      .max_object_name = MPI_MAX_OBJECT_NAME,
      .max_port_name = MPI_MAX_PORT_NAME,
      .max_processor_name = MPI_MAX_PROCESSOR_NAME,
      .max_stringtag = MPI_MAX_STRINGTAG_LEN,
      .last_error_code = MPI_ERR_LASTCODE,
      .spawn_error_code = MPI_ERR_SPAWN,
      .rank_to_abi = group::rank::from_core,
      .tag_to_abi = group::tag::from_core,
      .array_order_to_abi = group::array_order::from_core,
      .distribution_to_abi = group::distribution::from_core,
      .window_flavor_to_abi = group::window_flavor::from_core,
      .unified_window_model = MPI_WIN_UNIFIED,
      .default_distribution_argument = MPI_DISTRIBUTE_DFLT_DARG,
      .automatic_buffer = MPI_BUFFER_AUTOMATIC,
      .file_modes = {MPI_MODE_APPEND, MPI_MODE_CREATE, MPI_MODE_DELETE_ON_CLOSE, MPI_MODE_EXCL,
                     MPI_MODE_RDONLY, MPI_MODE_RDWR, MPI_MODE_SEQUENTIAL, MPI_MODE_UNIQUE_OPEN,
                     MPI_MODE_WRONLY},
      .current_displacement = MPI_DISPLACEMENT_CURRENT,
      .max_datarep = MPI_MAX_DATAREP_STRING,
  });
}

}  // namespace
}  // namespace ductile::abi
