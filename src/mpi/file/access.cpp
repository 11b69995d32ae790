#include "mpi/file/access.hpp"

#include "base/error_of.hpp"
#include "messaging/wait.hpp"
#include "mpi/file/two_phase.hpp"

namespace ductile::mpi::io {
namespace {

/// A pointer moves by what was asked for, even if a read ends early.
void place(FileTransfer& transfer, Start start, Count offset) {
  File& file = *transfer.file;
  if (start == Start::shared) {
    return transfer.place_at(file.shared_pointer.advance(transfer.etypes()));
  }
  if (start == Start::ordered) {
    return transfer.place_at(file.shared_pointer.advance_together(transfer.etypes()));
  }
  file.mode.require_random_access();
  if (start == Start::offset) {
    return transfer.place_at(offset);
  }
  Count etype = file.pointer;
  do {
    transfer.place_at(etype);
  } while (!file.pointer.compare_exchange_weak(etype, etype + transfer.etypes()));
}

/// One access from its start to its result. What needs no other rank is done as it is launched.
class FileAccess {
 public:
  explicit FileAccess(const AccessArguments& arguments) : transfer_(arguments) {
    place(transfer_, arguments.kind.start, arguments.offset);
    if (arguments.kind.participation == Participation::collective && TwoPhase::serves(arguments.file)) {
      together_.emplace(transfer_);
    }
  }

  void launch() {
    if (together_) {
      together_->start();
    } else {
      error_ = error_of([&] { transfer_.run_alone(); });
    }
  }

  bool is_complete() const { return !together_ || together_->is_complete(); }
  /// Call it once the access is complete.
  const std::optional<Error>& error() const { return together_ ? together_->error() : error_; }

  Status result() const {
    if (const std::optional<Error>& failure = error()) {
      throw Error(*failure);
    }
    return transfer_.status();
  }

 private:
  FileTransfer transfer_;
  std::optional<TwoPhase> together_;
  std::optional<Error> error_;
};

class FileRequest final : public Request {
 public:
  explicit FileRequest(const AccessArguments& arguments)
      : Request(&arguments.file), access_(std::make_unique<FileAccess>(arguments)) {}

  void launch() override {
    access_->launch();
    // A program may hold thousands of requests, and a finished one needs none of its buffers.
    if (access_->is_complete()) {
      error_ = error_of([&] { status_ = access_->result(); });
      access_.reset();
    }
  }

  bool is_complete() const override { return !access_ || access_->is_complete(); }

  bool is_lost() const override {
    if (!is_complete()) {
      return false;
    }
    const std::optional<Error>& error = access_ ? access_->error() : error_;
    return error && error->error_class() == ErrorClass::proc_failed;
  }

  void report(Status& status) override {
    if (error_) {
      throw Error(*error_);
    }
    status = access_ ? access_->result() : status_;
  }

  /// It can no longer be cancelled.
  void cancel() override {}

 private:
  std::unique_ptr<FileAccess> access_;
  Status status_;
  std::optional<Error> error_;
};

}  // namespace

Status access_now(const AccessArguments& arguments) {
  FileAccess access(arguments);
  access.launch();
  if (!access.is_complete()) {
    messaging::wait_until(arguments.file.comm->endpoint(), [&] { return access.is_complete(); });
  }
  return access.result();
}

HandleOf<Request> submit_access(const AccessArguments& arguments) {
  return arguments.file.comm->requests().submit<FileRequest>(Persistence::once, arguments);
}

void begin_split(const AccessArguments& arguments) {
  File& file = arguments.file;
  if (file.split) {
    fail(ErrorClass::request, "fh has a split collective under way; call MPI_File_{}_end first",
         file.split->call);
  }
  file.split = File::Split{arguments.kind.name, access_now(arguments)};
}

Status end_split(const AccessKind& kind, File& file) {
  if (!file.split || file.split->call != kind.name) {
    fail(ErrorClass::request, "fh has no MPI_File_{}_begin under way", kind.name);
  }
  return std::exchange(file.split, std::nullopt)->status;
}

}  // namespace ductile::mpi::io
