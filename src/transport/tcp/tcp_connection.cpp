#include "transport/tcp/tcp_connection.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "os/system_error.hpp"
#include "transport/tcp/tcp_port.hpp"

namespace ductile::transport::tcp {
namespace {

/// Longer payloads are split, since other frames wait behind the one that is being sent.
constexpr Bytes largest_frame = mebibyte;
/// A shorter payload is copied, so that it can share a system call with others.
constexpr Bytes smallest_sent_in_place = 16 * kibibyte;

}  // namespace

TcpConnection::TcpConnection(ConnectionOwner& owner, TcpPort& port, os::Descriptor socket,
                             std::span<const std::byte> first_bytes)
    : Connection(owner),
      port_(port),
      socket_(std::move(socket)),
      batch_(std::make_unique_for_overwrite<std::array<std::byte, batch_size>>()) {
  append(first_bytes);
  port_.add(*this);
}

TcpConnection::~TcpConnection() {
  port_.remove(*this);
}

// Writing.

bool TcpConnection::has_room_for(Bytes size) {
  const auto fits = [&] { return payload_.empty() && filled_ + sizeof(FramePrefix) + size <= batch_size; };
  if (!fits()) {
    push();
  }
  return fits();
}

void TcpConnection::append(std::span<const std::byte> bytes) {
  copy_bytes(batch_->data() + filled_, bytes.data(), bytes.size());
  filled_ += bytes.size();
}

std::optional<std::span<std::byte>> TcpConnection::reserve(Bytes wanted) {
  reserved_ = std::min(wanted, largest_copied);
  if (!has_room_for(reserved_)) {
    return std::nullopt;
  }
  return std::span(*batch_).subspan(filled_ + sizeof(FramePrefix), reserved_);
}

void TcpConnection::commit(FramePrefix prefix) {
  prefix.size = static_cast<std::uint32_t>(reserved_);
  append(bytes_of(prefix));
  filled_ += reserved_;
}

std::optional<Bytes> TcpConnection::write(FramePrefix prefix, std::span<const std::byte> payload) {
  if (payload.size() < smallest_sent_in_place) {
    return write_copy(prefix, payload);
  }
  const bool must_be_freed = payload.size() <= largest_copied;
  if (!has_room_for(must_be_freed ? payload.size() : 0)) {
    return std::nullopt;
  }
  payload_ = payload.first(std::min(payload.size(), largest_frame));
  prefix.size = static_cast<std::uint32_t>(payload_.size());
  append(bytes_of(prefix));
  push();
  if (must_be_freed) {
    append(std::exchange(payload_, {}));
  }
  return prefix.size;
}

void TcpConnection::push() {
  if (!has_unsent() || send_error_ != 0) {
    return;
  }
  std::array parts{iovec{batch_->data() + sent_, batched()},
                   iovec{const_cast<std::byte*>(payload_.data()), payload_.size()}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t size = payload_.empty()
                           ? ::send(socket_.get(), parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL)
                           : ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  if (size < 0 && errno != EAGAIN && errno != EINTR) {
    // What has arrived is still read, and the end of that is the failure.
    send_error_ = errno;
    ::shutdown(socket_.get(), SHUT_RDWR);
  } else if (size > 0) {
    const Bytes of_batch = std::min<Bytes>(size, batched());
    sent_ += of_batch;
    payload_ = payload_.subspan(size - of_batch);
    if (sent_ == filled_) {
      sent_ = filled_ = 0;
    }
    has_sent_ = true;
    note_news();
  }
}

// Reading.

bool TcpConnection::read(std::span<std::byte> inbox) {
  constexpr int most_reads = 8;
  bool has_read = false;
  for (int reads = 0; reads < most_reads && failure().empty() && read_once(inbox, has_read); ++reads) {
  }
  return has_read;
}

bool TcpConnection::read_once(std::span<std::byte> inbox, bool& has_read) {
  constexpr Bytes room_for_prefixes = 512;
  std::byte* const place = missing_ > 0 ? owner().place_for(arriving_, missing_) : nullptr;
  const bool bypasses_inbox = place != nullptr || (expects_long_frame_ && missing_ == 0);
  const std::span room =
      inbox.subspan(leftover_size_, bypasses_inbox ? room_for_prefixes : inbox.size() - leftover_size_);
  std::array parts{iovec{place, place != nullptr ? missing_ : 0}, iovec{room.data(), room.size()}};
  msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t size = place == nullptr ? ::recv(socket_.get(), room.data(), room.size(), 0)
                                        : ::recvmsg(socket_.get(), &message, 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
    return false;
  }
  if (size <= 0) {
    const int error = send_error_ != 0 ? send_error_ : size < 0 ? errno : ECONNRESET;
    note_failure(std::string(os::ErrorText(error).view()));
    return false;
  }
  has_read = true;
  note_news();
  const Bytes in_place = std::min<Bytes>(size, parts[0].iov_len);
  const bool is_full = size - in_place == room.size();
  expects_long_frame_ &= !is_full || place != nullptr;
  if (in_place > 0) {
    take_piece({place, in_place});
  }
  copy_bytes(inbox.data(), leftover_.data(), leftover_size_);
  take_frames(inbox.first(std::exchange(leftover_size_, 0) + size - in_place));
  return is_full;
}

void TcpConnection::take_piece(std::span<const std::byte> piece) {
  missing_ -= piece.size();
  owner().on_frame(arriving_, piece, missing_ == 0);
}

void TcpConnection::take_frames(std::span<const std::byte> bytes) {
  while (!bytes.empty() && !is_refused()) {
    if (missing_ > 0) {
      const Bytes size = std::min(missing_, bytes.size());
      take_piece(bytes.first(size));
      bytes = bytes.subspan(size);
      continue;
    }
    const auto prefix = read_record<FramePrefix>(bytes);
    if (!prefix || (prefix->size <= whole_payload_limit && bytes.size() < sizeof *prefix + prefix->size)) {
      leftover_size_ = bytes.size();
      return copy_bytes(leftover_.data(), bytes.data(), bytes.size());
    }
    bytes = bytes.subspan(sizeof *prefix);
    if (prefix->size > largest_frame) {
      refuse();
    } else if (prefix->size == 0) {
      owner().on_frame(*prefix, {}, true);
    }
    arriving_ = *prefix;
    missing_ = prefix->size;
    expects_long_frame_ |= prefix->size > largest_copied;
  }
}

}  // namespace ductile::transport::tcp
