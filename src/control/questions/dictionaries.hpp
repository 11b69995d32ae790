#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "control/core/outbox.hpp"
#include "control/membership/membership.hpp"

namespace ductile::control {

/// The job's dictionaries, and the lookups that wait in them.
class Dictionaries {
 public:
  /// Each dictionary, and each entry, counts against the capacity as its text and this much.
  static constexpr Bytes overhead = 128;

  explicit Dictionaries(Outbox& out, Bytes capacity = 512 * mebibyte) : out_(out), capacity_(capacity) {}

  /// Throws the error of an operation that fails, which then has changed nothing.
  void use(const Asker& asker, HostId host, const UseDictionary& request);
  /// Drops waiting lookups, and returns whose they were.
  std::vector<Asker> withdraw(const Askers& askers);
  bool has_waiting(ProcessId process) const;
  std::size_t waiting_lookups() const { return lookups_.size(); }

  /// Drops the host's own entries.
  void forget_host(HostId host);

  /// For each host whose processes move, the hosts that they go to. A host that is not listed keeps its
  /// entries.
  using Heirs = std::map<HostId, std::set<HostId>>;
  /// Says why some process would see other entries after the move than before, or wait for ever.
  std::optional<std::string> obstacle_to_move(const Heirs& heirs) const;
  /// Each heir gets a copy of a host's own entries.
  void follow_move(const Heirs& heirs, const Membership& members);

  saved::Dictionaries save() const { return {dictionaries_, lookups_}; }
  void load(const saved::Dictionaries& saved);

 private:
  using Dictionary = saved::Dictionary;
  using Lookup = saved::Lookup;
  using Table = std::map<std::string, std::string>;
  /// A dictionary's name, and a key that it lacks. The key is empty if the dictionary itself is missing.
  using MissingKey = std::pair<std::string, std::string>;

  Dictionary& existing(const std::string& name);
  void create(const std::string& name, bool is_for_each_host);
  void remove(const std::string& name);
  void publish(Table& table, const UseDictionary& request);
  void unpublish(Table& table, const UseDictionary& request);
  void charge(Bytes added, Bytes freed);

  void answer_or_wait(const Asker& asker, Lookup lookup);
  /// Tries again the lookups that wait for this key.
  void wake(const MissingKey& key);

  Outbox& out_;
  Bytes capacity_;
  Bytes used_ = 0;
  std::map<std::string, Dictionary> dictionaries_;
  std::map<Asker, Lookup> lookups_;
  /// Each waiting lookup is listed under one key that it lacks.
  std::set<std::pair<MissingKey, Asker>> missing_;
};

}  // namespace ductile::control
