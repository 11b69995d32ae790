#include "mpi/file/transfer.hpp"

namespace ductile::mpi::io {
namespace {

/// A transfer goes in steps, which bound its memory and the time until it notices a failure.
constexpr Bytes staged_step = mebibyte;
constexpr Bytes direct_step = 64 * mebibyte;

void move_piece(const View& view, Sieve& sieve, Bytes position, std::span<std::byte> piece) {
  std::byte* memory = piece.data();
  view.for_each(position, piece.size(), [&](const datatype::StridedBlocks& runs) {
    sieve.add(runs, memory);
    memory += runs.total_size();
    return !sieve.has_met_end();
  });
  sieve.flush();
}

void move_in_steps(FileTransfer& transfer, bool is_locked) {
  File& file = *transfer.file;
  Payload& payload = transfer.payload;
  const bool is_write = transfer.direction == Direction::write;
  Sieve sieve(file.storage, transfer.direction, !is_write || file.sieves_writes());
  const bool needs_lock = is_write && file.locks_writes() && !is_locked;
  const Bytes step = payload.is_direct() && !needs_lock ? direct_step : staged_step;
  if (!is_write && !is_locked) {
    file.refresh_for_reading();
  }
  while (sieve.moved() < payload.size() && !sieve.has_met_end()) {
    if (!is_locked) {
      require_working(file.comm->endpoint());
    }
    const Bytes before = sieve.moved();
    const Bytes size = std::min(step, payload.size() - before);
    const Bytes position = transfer.position + before;
    const std::span piece = is_write ? payload.take(size) : payload.room(size);
    const auto move = [&] { move_piece(*transfer.view, sieve, position, piece); };
    needs_lock ? file.while_locked(transfer.view->extent_of(position, size), Direction::write, move) : move();
    if (!is_write) {
      payload.fill(sieve.moved() - before);
    }
  }
}

}  // namespace

FileTransfer::FileTransfer(const AccessArguments& arguments)
    : file(&arguments.file),
      view(file->view),
      direction(arguments.kind.direction),
      payload(arguments.address, arguments.count, arguments.type, view->representation()) {
  file->mode.require(direction);
  if (payload.size() % view->etype_size() != 0) {
    fail(ErrorClass::type, "count and datatype make {} bytes, which is no multiple of the etype's {}",
         payload.size(), view->etype_size());
  }
}

void FileTransfer::run_alone() {
  if (file->is_atomic && payload.size() > 0) {
    file->require_locks_for_atomic_mode();
    file->while_locked(view->extent_of(position, payload.size()), direction,
                       [&] { move_in_steps(*this, true); });
  } else {
    move_in_steps(*this, false);
  }
}

}  // namespace ductile::mpi::io
