#pragma once

// Calls that the controller answers, in their blocking and nonblocking forms.

#include <functional>

#include "control/protocol/link_messages.hpp"
#include "mpi/errors/errhandler.hpp"

namespace ductile::mpi {

class RequestPool;

/// Stores a call's outputs, and throws if the reply means that it has failed.
using ReplyHandler = std::function<void(control::Reply& reply)>;

enum class Cancellable : bool { no, yes };

/// Asks the controller and waits for the reply. It throws if the controller refuses. Without a pool it waits
/// on the process's own endpoint.
control::Reply inquire(control::Ask ask, RequestPool* pool = nullptr);

/// `deliver` runs in the call that completes the request, unless it was cancelled or refused.
HandleOf<Request> submit_inquiry(ErrorScope& scope, control::Ask ask, ReplyHandler deliver,
                                 Cancellable cancellable, RequestPool* pool = nullptr);

/// The hint `timeout`, converted from seconds to nanoseconds.
std::optional<std::int64_t> timeout_of(const Info* info);

}  // namespace ductile::mpi
