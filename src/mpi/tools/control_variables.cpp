#include "mpi/tools/control_variables.hpp"

#include <cstring>
#include <limits>

#include "datatype/kernels/reduction.hpp"
#include "messaging/frames.hpp"
#include "messaging/lane.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/file/hints.hpp"
#include "mpi/job/process.hpp"
#include "mpi/member/member_table.hpp"
#include "mpi/tools/tools.hpp"

namespace ductile::mpi {
namespace {

using tools::Category;
using tools::ControlVariable;

template <auto Value>
constexpr ControlVariable fixed_setting(std::string_view name, std::string_view text) {
  return {.about = {name, text, Category::messages, constant::t_verbosity_tuner_basic},
          .read = [] { return static_cast<int>(Value); },
          .scope = constant::t_scope_constant};
}

int credit_for_each_peer() {
  const bool has_started = has_joined_job();
  return has_started ? static_cast<int>(main_member().endpoint().credit_per_peer()) : 0;
}

constexpr int any_int = std::numeric_limits<int>::max();

constexpr std::array controls{
    fixed_setting<transport::whole_payload_limit>("ductile_frame_limit",
                                                  "The bytes of the largest message that is one frame."),
    fixed_setting<messaging::eager_limit>(
        "ductile_eager_limit", "The bytes of the largest send that need not wait for its receive."),
    fixed_setting<messaging::lane_count>(
        "ductile_lanes", "Over how many lanes a rank's communicators are spread for threads."),
    ControlVariable{
        .about = {"ductile_credit_per_peer",
                  "The bytes that a rank may have unreceived at one other. It is 0 until MPI has started.",
                  Category::messages, constant::t_verbosity_tuner_basic},
        .read = credit_for_each_peer,
        .scope = constant::t_scope_readonly},
    ControlVariable{
        .about = {"ductile_reduction_kernels", "The instructions that reductions use on this processor.",
                  Category::messages, constant::t_verbosity_tuner_detail},
        .read = [] { return int{number(datatype::best_instruction_set())}; },
        .scope = constant::t_scope_readonly,
        .enumeration = tools::Enumeration::instruction_sets},
    ControlVariable{
        .about = {"ductile_file_aggregation",
                  "The hint collective_buffering of the files that are opened from now on.", Category::files},
        .setting = &FileSettings::aggregation,
        .greatest = number(io::Aggregation::never),
        .enumeration = tools::Enumeration::aggregations},
    ControlVariable{{"ductile_file_aggregators",
                     "The hint cb_nodes of the files that are opened from now on.", Category::files},
                    &FileSettings::aggregators,
                    1,
                    any_int},
    ControlVariable{{"ductile_file_window_size",
                     "The hint cb_buffer_size of the files that are opened from now on.", Category::files},
                    &FileSettings::stripe_size,
                    io::Hints::smallest_stripe,
                    io::Hints::largest_stripe},
    ControlVariable{{"ductile_file_sieves_writes",
                     "With 0, the files that are opened from now on get the hint romio_ds_write=disable.",
                     Category::files},
                    &FileSettings::sieves_writes,
                    0,
                    any_int},
};

const ControlVariable& control_of(Token handle) {
  tools::require_initialized();
  Tools& state = *the_tools;
  const std::lock_guard lock(state.mutex);
  const auto found = state.controls.find(handle);
  if (found == state.controls.end()) {
    fail(tools::code::invalid_handle, "handle is {:#x}, which is none of a control variable", number(handle));
  }
  return *found->second;
}

}  // namespace

std::span<const ControlVariable> tools::control_variables() {
  return controls;
}

void t_cvar_get_info(int index, char* name, int& name_length, int& verbosity, HandleOf<Datatype>& type,
                     Token& enumeration, char* text, int& text_length, int& binding, int& scope) {
  const ControlVariable& variable = tools::entry_at(tools::control_variables(), index);
  variable.about.tell(name, name_length, text, text_length);
  verbosity = variable.about.verbosity;
  type = {constant::int_};
  enumeration = token_of(variable.enumeration);
  binding = constant::t_bind_no_object;
  scope = variable.scope;
}

void t_cvar_handle_alloc(int index, void* /*object*/, Token& handle, int& count) {
  const ControlVariable& variable = tools::entry_at(tools::control_variables(), index);
  Tools& state = *the_tools;
  const std::lock_guard lock(state.mutex);
  handle = state.new_token();
  state.controls[handle] = &variable;
  count = 1;
}

void t_cvar_handle_free(Token& handle) {
  control_of(handle);
  const std::lock_guard lock(the_tools->mutex);
  the_tools->controls.erase(std::exchange(handle, {}));
}

void t_cvar_read(Token handle, void* buffer) {
  const ControlVariable& variable = control_of(handle);
  const int value =
      variable.setting != nullptr ? (the_file_settings.*variable.setting).load() : variable.read();
  std::memcpy(require_non_null(buffer, "buf"), &value, sizeof value);
}

void t_cvar_write(Token handle, const void* buffer) {
  const ControlVariable& variable = control_of(handle);
  if (variable.setting == nullptr) {
    fail(tools::code::cvar_set_never, "{} cannot be changed", variable.about.name);
  }
  int value = 0;
  std::memcpy(&value, require_non_null(buffer, "buf"), sizeof value);
  if (value < variable.least || value > variable.greatest) {
    fail(tools::code::invalid, "{} must be from {} to {}, not {}", variable.about.name, variable.least,
         variable.greatest, value);
  }
  the_file_settings.*variable.setting = value;
}

}  // namespace ductile::mpi
