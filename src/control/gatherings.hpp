#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/function_ref.hpp"
#include "control/protocol/asker.hpp"

namespace ductile::control {

/// A collective question, as far as its party has asked it.
struct Gathering {
  struct Entry {
    Asker asker;
    Question question;
  };

  ProcessSet processes;
  std::map<Asker, Question> entries;
  /// The processes that have yet to ask, and how often each has.
  std::map<ProcessId, std::uint32_t> awaited;

  void fields(auto& visit) { visit(processes, entries, awaited); }
};

/// Collects collective questions until all have asked who still can.
class Gatherings {
 public:
  using Test = FunctionRef<bool(std::uint64_t context, const Gathering&)>;

  /// Whether others of the party have asked before this process.
  bool awaits(const Party& party, ProcessId process) const;
  /// It returns the gathering if that is now complete. `is_absent` is asked when one opens.
  std::optional<Gathering> add(const Party& party, Gathering::Entry entry,
                               FunctionRef<bool(ProcessId)> is_absent);
  /// Stops waiting for the process in the gatherings that pass the test, and returns those that it completes.
  std::vector<Gathering> excuse(ProcessId process, Test test);
  std::vector<Gathering> take(Test test);
  /// Returns the entries. Their processes are awaited again.
  std::vector<Gathering::Entry> withdraw(const Askers& askers);

  void fields(auto& visit) { visit(open_); }

 private:
  /// By context and sequence, the oldest first.
  std::multimap<std::pair<std::uint64_t, std::uint64_t>, Gathering> open_;
};

}  // namespace ductile::control
