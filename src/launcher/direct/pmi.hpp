#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace ductile::launcher {

/// A task's connection to its launcher's process management interface.
class Pmi {
 public:
  /// Every PMI-1 launcher allows this much.
  static constexpr std::size_t longest_text = 1000;

  virtual ~Pmi() = default;

  /// All tasks call this once, and get the first task's text, which must have no blank. The connection then
  /// ends, so nothing of it is left in any process of the job. Only a stand-in that may need it for `end`
  /// keeps it.
  virtual std::string broadcast(const std::string& text) = 0;

  /// Hydra ends with 0 once it has passed a signal on, whatever its tasks return, unless one aborts the job.
  /// So the first task calls `keep_for_end` before the broadcast, and `end` last, with the status that the
  /// launcher must not lose, or 0.
  virtual void keep_for_end() {}
  virtual void end(int /*status*/) {}

  std::uint32_t rank = 0;
  std::uint32_t size = 1;

 protected:
  static constexpr const char* key = "ductile-root";
};

std::unique_ptr<Pmi> connect_to_pmi1();
std::unique_ptr<Pmi> connect_to_pmix();

}  // namespace ductile::launcher
