#pragma once

#include <map>
#include <set>
#include <string>

#include "base/function_ref.hpp"
#include "control/protocol/asker.hpp"

namespace ductile::control {

/// The job's dictionaries, and the lookups that wait in them.
class Dictionaries {
 public:
  /// For all dictionaries together. Each of them, and each entry, counts as its text and `overhead`.
  static constexpr Bytes capacity = 512 * mebibyte;
  static constexpr Bytes overhead = 128;

  /// It throws the error of an operation that fails, which then has changed nothing.
  void use(const Asker& asker, HostId host, const UseDictionary& request, Actions& actions);
  /// Drops waiting lookups, and returns whose they were.
  std::vector<Asker> withdraw(const Askers& askers);
  bool has_waiting(ProcessId process) const;
  std::size_t waiting_lookups() const { return lookups_.size(); }

  /// Gives each host's own entries to the host that `successor_of` names, or drops them if it names none.
  void move_entries(FunctionRef<std::optional<HostId>(HostId)> successor_of);
  /// Has the waiting lookups look on their processes' present hosts.
  void follow(FunctionRef<HostId(ProcessId)> host_of);

  void fields(auto& visit) { visit(dictionaries_, lookups_, missing_, used_); }

 private:
  using Table = std::map<std::string, std::string>;

  struct Dictionary {
    bool is_for_each_host = false;
    std::map<HostId, Table> tables;

    Table& table_for(HostId host) { return tables[is_for_each_host ? host : home_host]; }
    void fields(auto& visit) { visit(is_for_each_host, tables); }
  };

  /// A dictionary's name, and a key that it lacks. The key is empty if the dictionary itself is missing.
  using Lack = std::pair<std::string, std::string>;

  struct Lookup {
    HostId host{};
    UseDictionary request;
    /// Which of its keys it waits for, once the dictionary exists.
    std::optional<std::size_t> missing;

    Lack lack() const { return {request.dictionary, missing ? request.entries[*missing].first : ""}; }
    void fields(auto& visit) { visit(host, request, missing); }
  };

  Dictionary& existing(const std::string& name);
  void create(const std::string& name, bool is_for_each_host);
  void remove(const std::string& name, Actions& actions);
  void publish(Table& table, const UseDictionary& request);
  void unpublish(Table& table, const UseDictionary& request);
  void charge(Bytes added, Bytes freed);

  void answer_or_wait(const Asker& asker, Lookup lookup, Actions& actions);
  /// Looks again for those who wait for that.
  void wake(const Lack& lack, Actions& actions);

  std::map<std::string, Dictionary> dictionaries_;
  std::map<Asker, Lookup> lookups_;
  /// Each waiting lookup is listed under one thing that it lacks.
  std::set<std::pair<Lack, Asker>> missing_;
  Bytes used_ = 0;
};

}  // namespace ductile::control
