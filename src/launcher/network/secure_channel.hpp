#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "launcher/loop/event_loop.hpp"
#include "launcher/network/cipher.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Messages over a TCP connection, encrypted under the job's secret. It never blocks: what the socket has no
/// room for is queued. Each end's first message must fit Cipher::max_first_frame.
class SecureChannel : Pinned {
 public:
  /// `ready` is called when there may be something to receive, or the channel has failed. It must call
  /// `receive` until that gives nothing, and may destroy the channel.
  SecureChannel(EventLoop& loop, os::Descriptor socket, const Secret& secret, Cipher::End end, Callback ready)
      : socket_(std::move(socket)),
        cipher_(secret, end),
        ready_(std::move(ready)),
        output_(cipher_.greeting()) {
    watch_.emplace(loop, socket_.get(), [this] {
      flush();
      // Call a copy, since the callback may replace itself or destroy the channel.
      const Callback callback = ready_;
      callback();
    });
    watch_->wait_for(true, is_blocked_ = true);
  }

  void set_callback(Callback ready) { ready_ = std::move(ready); }

  /// While this is false, arriving data causes no callback.
  void set_listening(bool is_listening) {
    is_listening_ = is_listening;
    if (watch_) {
      watch_->wait_for(is_listening_, is_blocked_);
    }
  }

  const os::Descriptor& socket() const { return socket_; }
  bool is_greeted() const { return cipher_.is_greeted(); }

  /// The message is dropped if the channel has failed.
  void send(std::vector<std::byte> message) {
    if (failure_) {
      return;
    }
    if (!cipher_.is_greeted()) {
      return unsealed_.push_back(std::move(message));
    }
    cipher_.seal(message, output_);
    if (!is_blocked_) {
      flush();
    }
  }

  bool is_flushed() const { return failure_ || (unsealed_.empty() && output_.empty()); }

  std::optional<std::string> receive() {
    std::optional<std::string> message;
    try {
      while (!failure_ && !(message = cipher_.open()) && try_to_read()) {
      }
    } catch (const Error& error) {
      give_up(error.what());
    }
    if (cipher_.is_greeted()) {
      for (std::vector<std::byte>& early : std::exchange(unsealed_, {})) {
        send(std::move(early));
      }
    }
    return message;
  }

  /// Why the channel has ended, once it has.
  const std::optional<std::string>& failure() const { return failure_; }

  void give_up(std::string reason) {
    if (!failure_) {
      failure_ = std::move(reason);
      watch_.reset();
      ::shutdown(socket_.get(), SHUT_RDWR);
    }
  }

 private:
  void flush() {
    if (failure_) {
      return;
    }
    const ssize_t size =
        output_.empty() ? 0
                        : ::send(socket_.get(), &output_[written_], output_.size() - written_, MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN) {
      // Only note the error. Data that has arrived can still be read, and reading then reports the end.
      write_error_ = write_error_ != 0 ? write_error_ : errno;
      written_ = output_.size();
    }
    written_ += std::max<ssize_t>(size, 0);
    if (2 * written_ >= output_.size()) {
      output_.erase(0, std::exchange(written_, 0));
    }
    if (is_blocked_ == output_.empty()) {
      watch_->wait_for(is_listening_, is_blocked_ = !is_blocked_);
    }
  }

  bool try_to_read() {
    std::array<char, 64 * kibibyte> buffer;
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size > 0) {
      cipher_.feed({buffer.data(), static_cast<Bytes>(size)});
    } else if (size == 0 || errno != EAGAIN) {
      const int error = size < 0 ? errno : write_error_;
      give_up(error != 0 ? std::strerror(error) : "the connection was closed");
    }
    return size > 0;
  }

  os::Descriptor socket_;
  Cipher cipher_;
  Callback ready_;
  std::optional<DescriptorWatch> watch_;
  /// Messages that wait for the peer's greeting, without which they cannot be encrypted.
  std::vector<std::vector<std::byte>> unsealed_;
  std::string output_;
  Bytes written_ = 0;
  bool is_blocked_ = false;
  bool is_listening_ = true;
  int write_error_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace ductile::launcher
