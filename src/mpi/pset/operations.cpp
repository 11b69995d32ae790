#include "mpi/pset/operations.hpp"

#include "control/protocol/set_names.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/dynamic/connection.hpp"
#include "mpi/dynamic/spawn.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/inquiry/process_sets.hpp"
#include "mpi/lifecycle/session.hpp"

namespace ductile::mpi {
namespace {

using control::SetOperation;

static_assert(number(SetOperation::none) == constant::psetop_null &&
              number(SetOperation::split) == constant::psetop_split &&
              number(SetOperation::cancel) == constant::psetop_cancel);

std::uint32_t parse_size(std::string text, const char* key) {
  std::erase(text, ' ');
  const auto size = control::parse_whole_number(text);
  if (!size) {
    fail(ErrorClass::info_value, "{} has '{}' where a number of processes belongs", key, text);
  }
  return *size;
}

std::optional<std::uint32_t> size_hint(const Info* info, const char* key) {
  const auto text = hint(info, key);
  return text ? std::optional(parse_size(*text, key)) : std::nullopt;
}

}  // namespace

control::Operate operation_from(int op, const std::vector<std::string>& inputs, const Info* info) {
  if (op <= constant::psetop_null || op > constant::psetop_cancel) {
    fail(ErrorClass::arg, "op is {}, which is no operation on process sets", op);
  }
  control::Operate request{.operation = SetOperation{op}, .host = hint(info, "host").value_or("")};
  if (inputs.empty() && request.operation != SetOperation::add) {
    fail(ErrorClass::arg, "the operation needs an input set");
  }
  for (const std::string& input : inputs) {
    request.inputs.push_back(job_wide_name(input));
  }
  if (request.operation <= SetOperation::replace) {
    require_no_reinit();
    request.added = size_hint(info, "mpi_num_procs_add");
    request.removed = size_hint(info, "mpi_num_procs_sub");
    // The prototype's first releases had one key for both directions.
    const bool shrinks = request.operation == SetOperation::sub || request.operation == SetOperation::shrink;
    if (!request.added && !request.removed) {
      (shrinks ? request.removed : request.added) = size_hint(info, "mpi.op_info.info.num_procs");
    }
  } else if (request.operation == SetOperation::split) {
    for (const std::string& size : items_of(hint(info, "mpi_part_sizes").value_or(""), ',')) {
      request.part_sizes.push_back(parse_size(size, "mpi_part_sizes"));
    }
  }
  if (const auto program = hint(info, "command")) {
    request.command = command_from(*program, items_of(hint(info, "arguments").value_or(""), '\n'), info);
  }
  return request;
}

void session_ipsetop(Session& session, const char* input_psets, int& op, const Info* info, char* output_psets,
                     int output_size, HandleOf<Request>& request) {
  control::Operate operation = operation_from(op, items_of(input_psets != nullptr ? input_psets : ""), info);
  operation.room = output_size;
  const auto deliver = [&op, output_psets, output_size](const control::Reply& reply) {
    const auto& operated = std::get<control::Operated>(reply);
    std::string names;
    for (const std::string& name : operated.outputs) {
      names += (names.empty() ? "" : ";") + name;
    }
    op = number(operated.operation);
    if (output_size > 0) {
      copy_text(names, output_psets, output_size);
    }
  };
  request = submit_inquiry(session, {.question = std::move(operation)}, deliver, Cancellable::yes);
}

void session_pset_advance(Session& /*session*/, std::string_view name, std::string_view members_pset,
                          int expected_version, int& version) {
  const control::Advance request{std::string(name), job_wide_name(members_pset),
                                 static_cast<std::uint32_t>(expected_version)};
  const auto advanced = std::get<control::Advanced>(inquire({.question = request}));
  version = static_cast<int>(advanced.version);
  if (!advanced.has_won) {
    fail(ErrorClass::pset_version, "expected_version is {}, and {} is at version {}", expected_version, name,
         version);
  }
}

}  // namespace ductile::mpi
