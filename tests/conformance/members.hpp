#pragma once

// For the cases that make groups and communicators.

#include <array>
#include <numeric>

#include "harness.hpp"

namespace conformance {

using Ints = std::vector<int>;

inline int length_of(const Ints& values) {
  return static_cast<int>(values.size());
}

/// From `first` up to `end`, which is left out.
inline Ints ranks_from(int first, int end, int step = 1) {
  Ints ranks;
  for (int rank = first; rank < end; rank += step) {
    ranks.push_back(rank);
  }
  return ranks;
}

inline Ints reversed(const Ints& values) {
  return {values.rbegin(), values.rend()};
}

inline Ints operator+(Ints left, const Ints& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// A group, which is freed with this.
class OwnedGroup {
 public:
  OwnedGroup() = default;
  explicit OwnedGroup(MPI_Comm comm) { OK(MPI_Comm_group(comm, &handle)); }
  OwnedGroup(MPI_Group group, const Ints& ranks) {
    OK(MPI_Group_incl(group, length_of(ranks), ranks.data(), &handle));
  }
  OwnedGroup(const World& world, const Ints& ranks) : OwnedGroup(OwnedGroup(world.comm).handle, ranks) {}
  OwnedGroup(const OwnedGroup&) = delete;
  ~OwnedGroup() {
    if (handle != MPI_GROUP_NULL) {
      OK(MPI_Group_free(&handle));
    }
  }

  MPI_Group handle = MPI_GROUP_NULL;
};

/// The members of a group, by their ranks in the world.
inline Ints members_of(const World& world, const OwnedGroup& group) {
  int size = 0;
  OK(MPI_Group_size(group.handle, &size));
  Ints members(size);
  OK(MPI_Group_translate_ranks(group.handle, size, ranks_from(0, size).data(), OwnedGroup(world.comm).handle,
                               members.data()));
  return members;
}

/// Checks that the communicator reaches those ranks of the world, in that order, and frees it. Of an
/// intercommunicator they are the remote group.
inline void check_and_free(const World& world, MPI_Comm& comm, const Ints& peers) {
  int is_inter = 0;
  OK(MPI_Comm_test_inter(comm, &is_inter));
  OwnedGroup group;
  OK((is_inter != 0 ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group.handle));
  CHECK_EQ(members_of(world, group), peers);
  Ints heard(peers.size());
  OK(MPI_Allgather(&world.rank, 1, MPI_INT, heard.data(), 1, MPI_INT, comm));
  CHECK_EQ(heard, peers);
  OK(MPI_Comm_free(&comm));
  CHECK(comm == MPI_COMM_NULL);
}

/// An intercommunicator between the ranks below `boundary` and the rest.
inline MPI_Comm bridge_at(const World& world, int boundary) {
  const bool is_low = world.rank < boundary;
  MPI_Comm side{};
  MPI_Comm inter{};
  OK(MPI_Comm_split(world.comm, is_low ? 0 : 1, 0, &side));
  OK(MPI_Intercomm_create(side, 0, world.comm, is_low ? boundary : 0, 7, &inter));
  OK(MPI_Comm_free(&side));
  return inter;
}

/// An info object with one key, which is freed with this.
class OneHint {
 public:
  OneHint(const char* key, const char* value) {
    OK(MPI_Info_create(&handle));
    OK(MPI_Info_set(handle, key, value));
  }
  OneHint(const OneHint&) = delete;
  ~OneHint() { OK(MPI_Info_free(&handle)); }

  MPI_Info handle{};
};

/// Returns an empty string if there is no such key.
inline std::string value_in(MPI_Info info, const char* key) {
  std::array<char, 100> value{};
  int length = value.size();
  int found = 0;
  OK(MPI_Info_get_string(info, key, &length, value.data(), &found));
  return value.data();
}

inline std::string hint_of(MPI_Comm comm, const char* key) {
  MPI_Info info{};
  OK(MPI_Comm_get_info(comm, &info));
  std::string value = value_in(info, key);
  OK(MPI_Info_free(&info));
  return value;
}

}  // namespace conformance
