#include "transport/fabric/domain.hpp"

#include <fcntl.h>
#include <rdma/fi_errno.h>

#include <array>
#include <string_view>

#include "base/error.hpp"
#include "os/random.hpp"

namespace ductile::transport::fabric {

Domain::Domain(const Library& library, const fi_info& offer)
    : library_(library), info_(library.copy(&offer)), fabric_(library.open_fabric(*info_)) {
  fid_domain* domain = nullptr;
  library_.check(fi_domain(fabric_.get(), info_.get(), &domain, nullptr), "open the device");
  domain_.reset(domain);
  // opx takes any kind of waiting and has none, psm2 and psm3 wait in a thread that spins, and the
  // descriptor of net stays readable.
  const std::string_view provider = info_->fabric_attr->prov_name;
  can_wait_ =
      provider != "opx" && provider != "net" && !provider.starts_with("psm") && try_open_queue(FI_WAIT_FD);
  if (!can_wait_ && !try_open_queue(FI_WAIT_NONE)) {
    fail(ErrorClass::other, "libfabric cannot open a completion queue; `ulimit -l` may be too low");
  }
}

bool Domain::try_open_queue(fi_wait_obj wait) {
  // A port's pools bound its requests, however many peers it has.
  fi_cq_attr attributes{.size = 2048, .format = FI_CQ_FORMAT_MSG, .wait_obj = wait};
  fid_cq* queue = nullptr;
  completions_.reset(fi_cq_open(domain_.get(), &attributes, &queue, nullptr) == 0 ? queue : nullptr);
  int descriptor = -1;
  return completions_ && (wait == FI_WAIT_NONE || fi_control(&queue->fid, FI_GETWAIT, &descriptor) == 0);
}

os::Descriptor Domain::readiness_of(fid& queue) const {
  int descriptor = -1;
  library_.check(fi_control(&queue, FI_GETWAIT, &descriptor), "wait on a queue");
  return os::Descriptor(os::check(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "watch a queue of libfabric"));
}

Owned<fid_ep> Domain::open_endpoint(fi_info& info, void* context, std::initializer_list<fid*> others) {
  fid_ep* endpoint = nullptr;
  library_.check(fi_endpoint(domain_.get(), &info, &endpoint, context), "open an endpoint");
  Owned<fid_ep> owned(endpoint);
  for (fid* other : others) {
    library_.check(fi_ep_bind(endpoint, other, 0), "bind an endpoint");
  }
  library_.check(fi_ep_bind(endpoint, &completions_->fid, FI_TRANSMIT | FI_RECV), "bind an endpoint");
  library_.check(fi_enable(endpoint), "enable an endpoint");
  return owned;
}

Region Domain::try_register(std::span<const std::byte> memory, std::uint64_t access, fid_ep* endpoint,
                            int& error) {
  // Where the program chooses the keys, one that can be guessed would open its memory to the network.
  const std::size_t key_bits = 8 * std::clamp<std::size_t>(info_->domain_attr->mr_key_size, 4, 8) - 1;
  fid_mr* handle = nullptr;
  error = fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0,
                    os::random_number() >> (64 - key_bits), 0, &handle, nullptr);
  Owned<fid_mr> owned(error == 0 ? handle : nullptr);
  if (owned && binds_regions()) {
    error = fi_mr_bind(handle, &endpoint->fid, 0);
    error = error == 0 ? fi_mr_enable(handle) : error;
  }
  if (error != 0) {
    return {};
  }
  const bool is_by_address = (info_->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0;
  return {std::move(owned), fi_mr_desc(handle), fi_mr_key(handle),
          is_by_address ? 0 : reinterpret_cast<std::uintptr_t>(memory.data())};
}

void Domain::read_completions(OnCompletion on_completion) {
  std::array<fi_cq_msg_entry, 32> entries;
  while (true) {
    const ssize_t count = fi_cq_read(completions_.get(), entries.data(), entries.size());
    if (count == -FI_EAGAIN || count == -FI_EINTR) {
      return;
    }
    if (fi_cq_err_entry entry{}; count == -FI_EAVAIL) {
      if (fi_cq_readerr(completions_.get(), &entry, 0) > 0 && entry.op_context != nullptr) {
        on_completion(entry.op_context, 0, entry.err != 0 ? entry.err : FI_EIO);
      }
      continue;
    }
    library_.check(count, "read its completion queue");
    for (const fi_cq_msg_entry& entry : std::span(entries).first(count)) {
      on_completion(entry.op_context, entry.len, 0);
    }
    if (count < std::ssize(entries)) {
      return;
    }
  }
}

}  // namespace ductile::transport::fabric
