#pragma once

#include <string_view>

#include "image/capture_context.hpp"
#include "image/format.hpp"

namespace ductile::image {

/// One of this process's mappings, as Linux describes it.
struct ProcessMapping {
  /// Its backing and source are yet to be decided.
  MemoryRegion region;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t file_offset = 0;
  std::string_view name;
  /// Whether it has pages that the process has written and that are in no file.
  bool has_own_pages = false;
  bool may_be_written = false;
  bool is_device = false;
  /// Whether a userfaultfd can write-protect it.
  bool is_tracked = false;
  /// Whether the processor keeps something for it that a store cannot put back.
  bool has_hidden_state = false;

  bool is_vdso_part() const { return name == "[vdso]" || name.starts_with("[vvar"); }
};

CaptureVector<ProcessMapping> list_mappings(CaptureContext& context);

/// The name of a file without what Linux adds to that of a memory file or of one that is unlinked.
std::string_view plain_name(std::string_view name);

/// Describes the host that has these mappings, and gives the vDSO's address.
MachineInfo describe_machine(CaptureContext& context, const CaptureVector<ProcessMapping>& mappings,
                             std::uint64_t& vdso);

}  // namespace ductile::image
