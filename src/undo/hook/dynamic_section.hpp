#pragma once

#include <link.h>

namespace ductile::undo::hook {

/// The object's entry with the tag, or the one that ends the section.
inline const Elf64_Dyn& dynamic_entry(const link_map& object, Elf64_Sxword tag) {
  const Elf64_Dyn* entry = object.l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) {
    ++entry;
  }
  return *entry;
}

/// 0 if the object has no such entry.
inline Elf64_Xword dynamic_value(const link_map& object, Elf64_Sxword tag) {
  return dynamic_entry(object, tag).d_un.d_val;
}

template <class Entry>
const Entry* dynamic_table(const link_map& object, Elf64_Sxword tag) {
  // The loader adds the base only where it can write.
  const Elf64_Addr address = dynamic_value(object, tag);
  return reinterpret_cast<const Entry*>(address != 0 && address < object.l_addr ? address + object.l_addr
                                                                                : address);
}

}  // namespace ductile::undo::hook
