#pragma once

#include <deque>
#include <list>
#include <optional>
#include <unordered_map>
#include <vector>

#include "transport/fabric/fabric_connection.hpp"
#include "transport/fabric/listener_guard.hpp"
#include "transport/fabric/region_cache.hpp"

namespace ductile::transport::fabric {

/// What the ports for both kinds of endpoint have in common: the packets, the registrations and the
/// completions.
class FabricPort : public Port {
 public:
  const PortAddress& address() const final { return address_; }
  void poll(bool is_thorough) override;
  bool try_prepare_to_sleep() final;
  std::span<const os::Descriptor> readiness() const final { return readiness_; }

  // For the connections.

  Domain& domain() { return domain_; }
  RegionCache& sources() { return sources_; }
  RegionCache& destinations() { return destinations_; }
  Bytes packet_size() const { return packets_.packet_size(); }
  void add(FabricConnection& connection) { connections_[connection.key()] = &connection; }
  void remove(FabricConnection& connection, std::size_t sends_in_flight);

  /// Null if too many packets are in use.
  WorkRequest* take_packet(FabricConnection& connection);
  void give_back(WorkRequest& packet);

  bool has_room_for_read() const;
  WorkRequest& begin_read(FabricConnection& connection);
  void end_read(WorkRequest& read);
  /// Detaches a read from its connection. The read's completion may still come, or never.
  void abandon_read(WorkRequest& read);

  /// It only takes note of what has happened, so it is safe while a frame is being written or delivered.
  void read_completions();

 protected:
  FabricPort(PortOwner& owner, const Library& library, const fi_info& offer, MappingWatch* watch);

  PortOwner& owner() const { return owner_; }
  const std::unordered_map<CallKey, FabricConnection*>& connections() const { return connections_; }
  static CallKey make_key() { return CallKey{os::random_number() | 1}; }

  /// Packets arrive at `receiver`, and peers call `listener`. A sleeper also waits for `events`, if there are
  /// any.
  void start(fid_ep& receiver, fid& listener, fid* events);
  /// A derived port calls this before it closes its endpoints.
  void prepare_to_close();
  void drop_silent_clients();
  bool uses_sockets() const { return guard_ && guard_->uses_sockets(); }
  /// Takes a packet with CallKey::none.
  virtual void on_keyless_packet(std::span<const std::byte> /*body*/) {}

 private:
  void on_completion(WorkRequest& work, Bytes size, int error);
  void take_arrived(const WorkRequest& packet);
  void post_receives();

  PortOwner& owner_;
  std::optional<ListenerGuard> guard_;
  Domain domain_;
  PacketPool packets_{domain_};
  RegionCache sources_;
  RegionCache destinations_;
  fid_ep* receiver_ = nullptr;
  PortAddress address_;
  std::unordered_map<CallKey, FabricConnection*> connections_;

  std::size_t packets_in_use_ = 0;
  std::deque<WorkRequest*> arrived_;
  std::vector<WorkRequest*> unposted_;
  std::list<WorkRequest> reads_;
  std::size_t reads_under_way_ = 0;
  std::vector<CallKey> finished_reads_;

  std::vector<fid*> queues_;
  /// The last one is a timer.
  std::vector<os::Descriptor> readiness_;
};

}  // namespace ductile::transport::fabric
