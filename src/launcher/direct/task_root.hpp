#pragma once

#include <functional>
#include <map>

#include "launcher/cluster/bootstrap.hpp"
#include "launcher/cluster/task_messages.hpp"
#include "launcher/loop/packet_channel.hpp"
#include "launcher/network/secure_listener.hpp"
#include "launcher/process/helper_process.hpp"

namespace ductile::launcher {

/// The root of the stand-ins' tree. It runs mpiexec once it has heard of all tasks, and tells them its
/// status.
class TaskRoot : Pinned {
 public:
  /// `interface` is that of DUCTILE_IFACE.
  TaskRoot(const SpawnContext& spawn_context, std::uint32_t size, const std::string& interface,
           std::function<void(const FromRoot&)> tell_own_leader);

  /// How the leaders reach it. The id is the number of the DirectLaunch.
  const Bootstrap& bootstrap() const { return bootstrap_; }
  /// Begins to wait for the tasks, which all know of the root now.
  void expect_tasks();
  void hear(ToRoot message);

  bool have_leaders_left() const { return leaders_.empty(); }

 private:
  void admit(std::unique_ptr<SecureChannel> channel, const std::string& host);
  void serve(const std::string& host);
  void add(Task task);
  void start_mpiexec();
  void serve_mpiexec();
  void pass_on(int signal);
  void give_up_waiting();
  void finish(int status);

  SpawnContext spawn_context_;
  std::uint32_t size_;
  std::function<void(const FromRoot&)> tell_own_leader_;
  Bootstrap bootstrap_;
  std::optional<SecureListener> listener_;
  std::map<std::string, std::unique_ptr<SecureChannel>> leaders_;
  std::map<std::uint32_t, Task> tasks_;
  Timer patience_{spawn_context_.loop, [this] { give_up_waiting(); }};
  /// 0 unless mpiexec runs.
  pid_t mpiexec_ = 0;
  std::optional<PacketChannel> to_mpiexec_;
  std::map<int, os::Nanoseconds> signal_times_;
  std::optional<int> status_;
};

}  // namespace ductile::launcher
