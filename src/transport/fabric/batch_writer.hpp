#pragma once

#include <array>
#include <optional>
#include <span>

#include "transport/fabric/connection.hpp"

namespace ductile::transport::fabric {

/// Gathers frames in batches, and hands those to an established connection.
class BatchWriter : Pinned {
 public:
  explicit BatchWriter(Connection& connection) : connection_(connection) {}

  /// Whether the batch must be pushed before it can take a payload of that size.
  bool is_too_full_for(Bytes size) const { return filled_ + sizeof(BatchHeader) + size > batch_size; }
  /// Room for a payload of at most max_payload, or nothing if there is none now.
  std::optional<std::span<std::byte>> reserve(Bytes size);
  void commit(FrameType type, const FrameHeader& header);
  /// Commits a frame whose payload is sent without a copy, or does nothing and returns false.
  bool try_commit_bulk(const FrameHeader& header, std::span<const std::byte> payload);

  /// Sends what has been committed, and says whether there was anything that the provider took.
  bool push();

  Bytes batched() const { return filled_; }
  bool has_unpushed() const { return filled_ > 0 || !bulk_.empty(); }
  /// Whether anything still needs this end's attention to arrive.
  bool has_unsent() const;
  bool is_using_bulk() const { return !bulk_.empty() || bulk_request_.state == WorkRequest::State::posted; }

 private:
  void append(const BatchHeader& prefix);

  Connection& connection_;
  std::array<WorkRequest, Connection::most_batches> requests_;
  std::size_t filling_ = 0;
  Bytes filled_ = 0;
  Bytes reserved_ = 0;
  /// The bulk payload that is sent right after the batch.
  std::span<const std::byte> bulk_;
  WorkRequest bulk_request_;
};

}  // namespace ductile::transport::fabric
