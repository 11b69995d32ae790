#include "transport/fabric/batch_reader.hpp"

namespace ductile::transport::fabric {

BatchReader::BatchReader(Connection& connection, SinkDirectory& sinks)
    : connection_(connection),
      sinks_(sinks),
      depth_(connection.carries_bulk() ? 1 : Connection::most_batches) {}

FrameSink& BatchReader::sink() {
  if (sink_ == nullptr) {
    sink_ = &sinks_.sink_for(connection_.peer());
  }
  return *sink_;
}

bool BatchReader::has_work() const {
  return posted_ < read_ + depth_ || requests_[read_ % depth_].state == WorkRequest::State::done;
}

bool BatchReader::read() {
  const std::uint64_t read_before = read_;
  while (!has_malformed_frame_ && requests_[read_ % depth_].state == WorkRequest::State::done) {
    const std::size_t index = read_++ % depth_;
    requests_[index].state = WorkRequest::State::idle;
    if (bulk_) {
      end_bulk(requests_[index].size);
    } else {
      read_batch(connection_.incoming_batch(index).first(requests_[index].size));
    }
  }
  post_receives();
  return read_ != read_before;
}

void BatchReader::post_receives() {
  while (!has_malformed_frame_ && posted_ < read_ + depth_) {
    const std::size_t index = posted_ % depth_;
    if (!connection_.try_receive(requests_[index],
                                 bulk_ ? bulk_->place : connection_.incoming_batch(index))) {
      return;
    }
    ++posted_;
  }
}

void BatchReader::read_batch(std::span<const std::byte> batch) {
  while (!batch.empty()) {
    const auto frame = take_frame(batch);
    if (!frame) {
      return refuse();
    }
    const BatchHeader& prefix = frame->prefix;
    if (prefix.type == FrameType::whole) {
      sink().deliver(prefix.header(), frame->payload);
      ++frames_received_;
    } else if (prefix.type == FrameType::bulk) {
      begin_bulk(prefix);
    } else {
      confirmed_ = prefix.first;
      has_ack_request_ |= prefix.type == FrameType::ack_request;
    }
  }
}

void BatchReader::begin_bulk(const BatchHeader& prefix) {
  if (!connection_.carries_bulk()) {
    return refuse();
  }
  std::byte* place = sink().place_for(prefix.header(), prefix.size);
  if (place == nullptr) {
    spare_.resize(prefix.size);
    place = spare_.data();
  }
  bulk_ = {prefix.header(), {place, prefix.size}};
}

void BatchReader::end_bulk(Bytes size) {
  if (size != bulk_->place.size()) {
    return refuse();
  }
  sink().deliver(bulk_->header, bulk_->place);
  ++frames_received_;
  bulk_.reset();
  spare_ = std::vector<std::byte>();
}

void BatchReader::refuse() {
  has_malformed_frame_ = true;
  connection_.note_failure("it sent a malformed frame");
}

}  // namespace ductile::transport::fabric
