#include "mpi/collective/arguments.hpp"

#include "collective/collectives.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

[[noreturn, gnu::cold]] void fail_bad_root(const Comm& comm, Rank root) {
  const int value = the_abi->rank_to_abi(root);
  if (root == constant::root || root == constant::proc_null) {
    fail(ErrorClass::root, "root is {} ({}), which is only for an intercommunicator", value,
         root == constant::root ? "MPI_ROOT" : "MPI_PROC_NULL");
  }
  fail(ErrorClass::root, "root is {}, and the {} has ranks 0 to {}", value,
       comm.is_inter() ? "remote group" : "communicator", comm.peers().size() - 1);
}

template <class Array>
void require_array(const Array& array, Count length, const char* argument) {
  if (length > 0 && array.is_null()) {
    fail_null(argument);
  }
}

/// A block that lies `offset` bytes into a buffer, and is not empty.
Buffer checked_block_at(const void* address, Displacement offset, Count count, const Datatype& type,
                        const BufferNames& names) {
  // With MPI_BOTTOM the displacements may be addresses.
  const bool is_absolute = address == nullptr && offset >= lowest_address;
  checked_buffer(is_absolute ? datatype::displaced(address, offset) : address, count, type, names);
  return {datatype::displaced(address, offset), count, type.layout()};
}

}  // namespace

RootedRole::RootedRole(const Comm& comm, Rank root_argument) : root(root_argument) {
  if (comm.is_inter() && (root == constant::root || root == constant::proc_null)) {
    is_root = root == constant::root;
    is_member = false;
    root = is_root ? collective::root_is_here : collective::root_is_in_own_group;
  } else if (root >= 0 && root < comm.peers().size()) {
    is_root = !comm.is_inter() && root == comm.rank();
  } else {
    fail_bad_root(comm, root);
  }
}

Buffer checked_block(const void* address, Count count, HandleOf<Datatype> type, const BufferNames& names) {
  return checked_buffer(address, count, resolve(type, names.type), names);
}

RankBlocks checked_blocks(const void* address, Count count, HandleOf<Datatype> type, Count blocks,
                          const BufferNames& names) {
  if (blocks == 0) {
    return {};
  }
  const Datatype& datatype = resolve(type, names.type);
  const Bytes block_size = checked_buffer(address, count, datatype, names).size();
  if (Count total = 0; __builtin_mul_overflow(block_size, blocks, &total)) {
    fail(ErrorClass::count, "{} is {}, and {} blocks of {} bytes overflow", names.count, count, blocks,
         block_size);
  }
  return {address, count, datatype.layout()};
}

std::vector<Buffer> checked_blocks(const void* address, Integers counts, Integers displacements,
                                   HandleOf<Datatype> type, Count blocks, const VaryingNames& names) {
  require_array(counts, blocks, names.buffer.count);
  require_array(displacements, blocks, names.displacements);
  std::vector<Buffer> buffers(blocks);
  if (blocks == 0) {
    return buffers;
  }
  const Datatype& datatype = resolve(type, names.buffer.type);
  for (Count index = 0; index < blocks; ++index) {
    const Count count = checked_count(counts, index, names.buffer.count);
    if (count == 0) {
      continue;
    }
    Displacement offset = 0;
    if (__builtin_mul_overflow(displacements[index], datatype.layout().extent(), &offset)) {
      fail(ErrorClass::arg, "{}[{}] is {}, and so many extents of {} bytes overflow", names.displacements,
           index, displacements[index], datatype.layout().extent());
    }
    buffers[index] = checked_block_at(address, offset, count, datatype, names.buffer);
  }
  return buffers;
}

std::vector<Buffer> checked_blocks(const void* address, Integers counts, Integers displacements,
                                   HandleArray<Datatype> types, Count blocks, const VaryingNames& names) {
  require_array(counts, blocks, names.buffer.count);
  require_array(displacements, blocks, names.displacements);
  require_array(types, blocks, names.buffer.type);
  std::vector<Buffer> buffers(blocks);
  for (Count index = 0; index < blocks; ++index) {
    // Programs leave the datatype of an empty block unset.
    if (const Count count = checked_count(counts, index, names.buffer.count); count != 0) {
      const Datatype& datatype = resolve(types[index], names.buffer.type);
      buffers[index] = checked_block_at(address, displacements[index], count, datatype, names.buffer);
    }
  }
  return buffers;
}

Count checked_count(Integers counts, Count index, const char* argument) {
  if (counts[index] < 0) {
    fail(ErrorClass::count, "{}[{}] is {}, and must not be negative", argument, index, counts[index]);
  }
  return counts[index];
}

void fail_aliased(const void* address, const char* first, const char* second) {
  fail(ErrorClass::buffer, "{} and {} both have data at {}, and must not overlap", first, second, address);
}

}  // namespace ductile::mpi
