#include "mpi/point_to_point/buffering.hpp"

#include "mpi/binding/abi_profile.hpp"
#include "mpi/member/member_table.hpp"

namespace ductile::mpi {
namespace {

class FlushRequest final : public Request {
 public:
  FlushRequest(ErrorScope* scope, const SendBuffer& buffer)
      : Request(scope), parcels_(buffer.parcels()), senders_(SendBuffer::senders_of(parcels_)) {
    if (!senders_.empty()) {
      span(senders_);
    }
  }

  void launch() override {}
  bool is_complete() const override { return SendBuffer::are_sent(parcels_); }

 private:
  SendBuffer::Parcels parcels_;
  std::vector<messaging::Endpoint*> senders_;
};

void attach(SendBuffer& space, void* buffer, Count size) {
  if (is_address(buffer, automatic_buffer_address)) {
    space.attach({.address = the_abi->automatic_buffer});
    return;
  }
  if (buffer == nullptr && size > 0) {
    fail(ErrorClass::buffer, "buffer is a null pointer, and size is {}", size);
  }
  space.attach({buffer, static_cast<Bytes>(size)});
}

void detach(SendBuffer& space, void*& buffer, Count& size) {
  const SendBuffer::Space attached = space.detach().value_or(SendBuffer::Space{});
  buffer = attached.address;
  size = static_cast<Count>(attached.size.value_or(0));
}

HandleOf<Request> start_flush(LocalMember& local_member, ErrorScope* scope, const SendBuffer& space) {
  return local_member.requests().submit<FlushRequest>(Persistence::once, scope, space);
}

SendBuffer& buffer_for(Comm& comm) {
  if (comm.send_buffer().is_attached()) {
    return comm.send_buffer();
  }
  Session* session = comm.provenance().session.get();
  return session != nullptr && session->send_buffer().is_attached() ? session->send_buffer()
                                                                    : *the_send_buffer;
}

}  // namespace

void send_buffered(Comm& comm, const Destination& destination, const datatype::Buffer& buffer) {
  if (destination.is_nobody) {
    SendOperation(destination, buffer).start(messaging::Access(comm.endpoint()));
  } else {
    buffer_for(comm).send(comm.endpoint(), destination.address, destination.envelope, buffer);
  }
}

void buffer_attach(void* buffer, Count size) {
  attach(*the_send_buffer, buffer, size);
}

void buffer_detach(void*& buffer, Count& size) {
  detach(*the_send_buffer, buffer, size);
}

void buffer_flush() {
  the_send_buffer->flush();
}

void buffer_iflush(HandleOf<Request>& request) {
  request = start_flush(main_member(), nullptr, *the_send_buffer);
}

void comm_attach_buffer(Comm& comm, void* buffer, Count size) {
  attach(comm.send_buffer(), buffer, size);
}

void comm_detach_buffer(Comm& comm, void*& buffer, Count& size) {
  detach(comm.send_buffer(), buffer, size);
}

void comm_flush_buffer(Comm& comm) {
  comm.send_buffer().flush();
}

void comm_iflush_buffer(Comm& comm, HandleOf<Request>& request) {
  request = start_flush(comm.local_member(), &comm, comm.send_buffer());
}

void session_attach_buffer(Session& session, void* buffer, Count size) {
  attach(session.send_buffer(), buffer, size);
}

void session_detach_buffer(Session& session, void*& buffer, Count& size) {
  detach(session.send_buffer(), buffer, size);
}

void session_flush_buffer(Session& session) {
  session.send_buffer().flush();
}

void session_iflush_buffer(Session& session, HandleOf<Request>& request) {
  request = start_flush(main_member(), &session, session.send_buffer());
}

}  // namespace ductile::mpi
