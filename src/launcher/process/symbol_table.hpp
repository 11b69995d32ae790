#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace ductile::launcher {

/// The names of the functions in a program or library.
class SymbolTable {
 public:
  struct Place {
    /// As `addr2line` takes it.
    std::uint64_t address = 0;
    /// Empty if the file does not tell.
    std::string function;
  };

  /// A file that cannot be read, or is not ELF, has no names.
  explicit SymbolTable(const std::string& path);

  Place look_up(std::uint64_t offset_in_file) const;

 private:
  struct Function {
    std::uint64_t size;
    std::string name;
  };

  void read(const std::string& path);

  /// The address of each segment, by its offset.
  std::map<std::uint64_t, std::uint64_t> segments_;
  std::map<std::uint64_t, Function> functions_;
};

}  // namespace ductile::launcher
