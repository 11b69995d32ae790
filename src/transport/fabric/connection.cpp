#include "transport/fabric/connection.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "os/system_error.hpp"

namespace ductile::transport::fabric {

void Connection::Unmap::operator()(std::byte* memory) const {
  ::munmap(memory, memory_size);
}

void Connection::open(fi_info& info) {
  void* memory = ::mmap(nullptr, memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    os::fail_with_errno("get memory for a connection");
  }
  memory_.reset(static_cast<std::byte*>(memory));
  // Neighbouring mappings merge, and a huge page would commit several whole.
  ::madvise(memory, memory_size, MADV_NOHUGEPAGE);
  if (domain_.provider().registers_memory()) {
    region_ = domain_.register_memory({memory_.get(), memory_size});
  }
  endpoint_ = domain_.open_endpoint(info, *this);
  note_work();
}

void Connection::connect(const Invitation& invitation, Address self) {
  // verbs finds its route when the endpoint is made. libfabric frees the address with the rest.
  const OwnedInfo info = domain_.provider().copy_info();
  info->dest_addr = std::malloc(sizeof invitation.listener);
  if (info->dest_addr == nullptr) {
    throw std::bad_alloc();
  }
  std::memcpy(info->dest_addr, &invitation.listener, sizeof invitation.listener);
  info->dest_addrlen = sizeof invitation.listener;
  open(*info);
  awaited_key_ = invitation.listener_key;
  const ConnectRequest greeting{self, invitation.connector_key};
  if (const int result = fi_connect(endpoint_.get(), &invitation.listener, &greeting, sizeof greeting);
      result < 0) {
    note_failure(result);
  }
}

void Connection::accept(fi_info& request, const Invitation& invitation) {
  open(request);
  if (const int result = fi_accept(endpoint_.get(), &invitation.listener_key, sizeof invitation.listener_key);
      result < 0) {
    note_failure(result);
  }
}

void Connection::close() {
  endpoint_.reset();
  region_.reset();
  memory_.reset();
}

void Connection::reset() {
  close();
  // The cancelled receives must not fail the next attempt.
  domain_.read_completions();
  awaited_key_.reset();
  failure_.clear();
}

void Connection::retire() {
  close();
  unlink_if_linked();
  is_retired_ = true;
}

bool Connection::try_send(WorkRequest& work, std::span<const std::byte> message) {
  return failure_.empty() && note_posting(work, fi_send(endpoint_.get(), message.data(), message.size(),
                                                        registration(), FI_ADDR_UNSPEC, &work));
}

bool Connection::try_receive(WorkRequest& work, std::span<std::byte> room) {
  return note_posting(
      work, fi_recv(endpoint_.get(), room.data(), room.size(), registration(), FI_ADDR_UNSPEC, &work));
}

bool Connection::note_posting(WorkRequest& work, std::int64_t result) {
  if (result == 0) {
    work.connection = this;
    work.state = WorkRequest::State::posted;
  } else if (result != -FI_EAGAIN) {
    note_failure(result);
  }
  return result == 0;
}

void Connection::note_work() {
  if (!is_linked() && !is_retired_) {
    domain_.busy().push_back(*this);
  }
}

void Connection::note_connected(std::span<const std::byte> data) {
  const auto key = read_record<ConnectionKey>(data);
  is_authenticated_ = !awaited_key_ || (key && key->matches(*awaited_key_));
  if (!is_authenticated_) {
    note_failure("a stranger answered at its address");
  }
  note_work();
}

void Connection::note_completion(WorkRequest& work, Bytes size) {
  work.state = WorkRequest::State::done;
  work.size = size;
  note_work();
}

void Connection::note_failure(std::int64_t error) {
  note_failure(domain_.provider().describe(error));
}

void Connection::note_failure(std::string reason) {
  if (failure_.empty()) {
    failure_ = std::move(reason);
  }
  note_work();
}

}  // namespace ductile::transport::fabric
