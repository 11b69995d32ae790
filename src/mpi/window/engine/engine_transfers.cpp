#include <cstring>

#include "base/checked.hpp"
#include "mpi/window/engine/engine.hpp"

namespace ductile::mpi::rma {
namespace {

void copy_whole(const ExposedMemory& exposed, const RmaTransfer& transfer) {
  std::byte* base = exposed.at(transfer.offset);
  datatype::Buffer target(base, transfer.size);
  if (transfer.layout != nullptr) {
    target = {base, static_cast<Count>(divide_rounding_up(transfer.size, transfer.layout->size())),
              *transfer.layout};
  }
  if (transfer.opcode == Opcode::put) {
    datatype::copy(transfer.source, target, transfer.size);
  } else {
    datatype::copy(target, transfer.result, transfer.size);
  }
}

}  // namespace

void Engine::carry_out(Rank rank, const RmaTransfer& transfer, Completion* completion) {
  for (Bytes done = 0; done < transfer.size;) {
    wait_until(rank, [&] {
      const Bytes covered = try_step(rank, transfer, done, completion);
      done += covered;
      return covered != 0;
    });
    // A command that stayed behind while the program computes could hold up the target's other origins.
    await_commands(rank);
  }
}

Bytes Engine::try_step(Rank rank, const RmaTransfer& transfer, Bytes done, Completion* completion) {
  const bool is_in_reach = is_direct(rank);
  has_stored_ |= is_in_reach && transfer.opcode != Opcode::get;
  if (is_in_reach && done == 0 && transfer.is_copy() && targets_[rank].exposed.attached == nullptr) {
    copy_whole(targets_[rank].exposed, transfer);
    return transfer.size;
  }
  if (!is_in_reach && transfer.fetches() && !links_[rank].has_room()) {
    return 0;
  }
  const Bytes element_size = transfer.is_copy() ? 1 : accumulator_for(transfer.update).element_size();
  const TargetBytes place = buffers_->plan_step(transfer, done, element_size);
  if (is_in_reach) {
    return try_direct_step(rank, transfer, done, place);
  }
  PeerLink& link = links_[rank];
  if (transfer.fetches()) {
    link.expect(transfer.result, done, place.size, completion);
  } else {
    link.needs_ack = true;
  }
  return send_step(link, transfer, done, place);
}

Bytes Engine::try_direct_step(Rank rank, const RmaTransfer& transfer, Bytes done, const TargetBytes& place) {
  const ExposedMemory& exposed = targets_[rank].exposed;
  if (!exposed.holds(place)) {
    fail_not_attached(rank);
  }
  UpdateOperands operands{buffers_->outgoing.data(), transfer.fetches() ? buffers_->fetched.data() : nullptr};
  if (transfer.source.is_contiguous()) {
    operands.incoming = datatype::displaced(transfer.source.data(), static_cast<Displacement>(done));
  } else {
    transfer.source.read(done, {buffers_->outgoing.data(), transfer.incoming_size(place.size)});
  }
  if (transfer.fetches() && transfer.result.is_contiguous()) {
    operands.previous = transfer.result.data() + done;
  }
  if (transfer.opcode == Opcode::put) {
    exposed.write(place, operands.incoming);
  } else if (transfer.opcode == Opcode::get) {
    exposed.read(place, operands.previous);
  } else if (!exposed.try_update(team_.rank, accumulator_for(transfer.update), place, operands,
                                 buffers_->staging.data())) {
    schedule_retry();
    return 0;
  }
  if (!transfer.result.is_contiguous()) {
    transfer.result.write(done, {operands.previous, place.size});
  }
  return place.size;
}

Bytes Engine::send_step(PeerLink& link, const RmaTransfer& transfer, Bytes done, const TargetBytes& place) {
  RmaCommand command{.opcode = transfer.opcode,
                     .update = transfer.update,
                     .run_count = static_cast<std::uint16_t>(place.is_contiguous() ? 0 : place.runs.size()),
                     .size = place.size,
                     .offset = place.runs.front().offset};
  if (transfer.opcode == Opcode::put && transfer.is_contiguous() && place.size >= smallest_bulk) {
    command.opcode = Opcode::put_in_bulk;
    link.send_command(command);
    link.send_bulk({transfer.source.data() + done, place.size});
    return place.size;
  }
  std::byte* const start = buffers_->outgoing.data();
  const Bytes runs_size = command.run_count * sizeof(Runs);
  const std::span data(start + sizeof command + runs_size, transfer.incoming_size(place.size));
  std::memcpy(start, &command, sizeof command);
  copy_bytes(start + sizeof command, reinterpret_cast<const std::byte*>(place.runs.data()), runs_size);
  transfer.source.read(done, data);
  link.send_command({start, data.data() + data.size()});
  return place.size;
}

}  // namespace ductile::mpi::rma
