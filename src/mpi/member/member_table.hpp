#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "mpi/member/local_member.hpp"

namespace ductile::mpi {

class MemberTable;

/// Reserves a slot of the MemberTable for as long as a group or communicator belongs to its member.
class MemberSlot final : public RefCounted {
 public:
  MemberSlot(MemberTable& table, LocalMember& local_member) : table_(table), local_member_(local_member) {}
  ~MemberSlot() override;

  LocalMember& local_member() const { return local_member_; }

 private:
  MemberTable& table_;
  LocalMember& local_member_;
};

/// The members that this process holds. A slot that falls vacant keeps its channels for the next member, so
/// making and freeing endpoints again and again takes no more memory. Any thread may use it.
class MemberTable : Pinned {
 public:
  explicit MemberTable(runtime::EndpointSet& endpoints);

  /// The member that the process itself is.
  LocalMember& main() const { return main_; }

  /// Makes `count` new members, or fails and makes none.
  std::vector<Ref<MemberSlot>> admit(int count);

  /// The request pool of every lane of every slot.
  std::vector<RequestPool*> request_pools();

  /// Waits, while making progress for every member: the threads that drove the others may be gone.
  void wait_on_all(FunctionRef<bool()> is_done, FunctionRef<messaging::Awaited()> describe);
  /// Waits for the requests that the program has freed and that `matter`.
  void wait_for_orphans(FunctionRef<bool(const Request&)> matter);

 private:
  friend class MemberSlot;

  std::size_t room();
  LocalMember& add_slot();

  runtime::EndpointSet& endpoints_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<LocalMember>> slots_;
  std::vector<LocalMember*> vacant_;
  LocalMember& main_;
};

/// It is called once, as the process joins its job.
void create_local_members(runtime::EndpointSet& endpoints);
/// These fail until then.
MemberTable& local_members();
inline LocalMember& main_member() {
  return local_members().main();
}

}  // namespace ductile::mpi
