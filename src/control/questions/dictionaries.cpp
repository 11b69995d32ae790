#include "control/questions/dictionaries.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace ductile::control {
namespace {

Bytes cost_of_entry(const std::string& key, const std::string& value = {}) {
  return key.size() + value.size() + Dictionaries::overhead;
}

Bytes cost_of(const std::map<std::string, std::string>& table) {
  Bytes cost = 0;
  for (const auto& [key, value] : table) {
    cost += cost_of_entry(key, value);
  }
  return cost;
}

Bytes cost_of(const std::string& name, const saved::Dictionary& dictionary) {
  Bytes cost = cost_of_entry(name);
  for (const auto& [host, table] : dictionary.tables) {
    cost += cost_of(table);
  }
  return cost;
}

std::map<std::string, std::string>& table_for(saved::Dictionary& dictionary, HostId host) {
  return dictionary.tables[dictionary.is_for_each_host ? host : home_host];
}

std::pair<std::string, std::string> key_missed_by(const saved::Lookup& lookup) {
  return {lookup.request.dictionary, lookup.missing ? lookup.request.entries[*lookup.missing].first : ""};
}

std::set<HostId> heirs_of(HostId host, const Dictionaries::Heirs& heirs) {
  return heirs.contains(host) ? heirs.at(host) : std::set{host};
}

/// A program's dictionary has no empty key, so that key stands for all.
bool asks_for_all(const UseDictionary& lookup) {
  return !lookup.dictionary.starts_with(reserved_prefix) && lookup.entries == Entries{{"", ""}};
}

Found entries_present(const std::map<std::string, std::string>& table, const Entries& wanted) {
  Found found;
  for (const auto& [key, ignored] : wanted) {
    if (const auto entry = table.find(key); entry != table.end()) {
      found.entries.emplace_back(*entry);
    }
  }
  return found;
}

}  // namespace

void Dictionaries::use(const Asker& asker, HostId host, const UseDictionary& request) {
  using Use = UseDictionary::Use;
  const std::string& name = request.dictionary;
  if (name.starts_with(reserved_prefix)) {
    create(name, false);
  }
  switch (request.use) {
    case Use::wait_for:
      return answer_or_wait(asker, {host, request});
    case Use::look_up: {
      const auto& table = table_for(existing(name), host);
      return out_.answer(asker, asks_for_all(request) ? Found{{table.begin(), table.end()}}
                                                      : entries_present(table, request.entries));
    }
    case Use::create:
    case Use::create_for_each_host:
      create(name, request.use == Use::create_for_each_host);
      wake({name, {}});
      break;
    case Use::remove:
      remove(name);
      break;
    case Use::publish:
    case Use::replace:
      publish(table_for(existing(name), host), request);
      for (const auto& [key, value] : request.entries) {
        wake({name, key});
      }
      break;
    case Use::unpublish:
      unpublish(table_for(existing(name), host), request);
      break;
  }
  out_.answer(asker, Done{});
}

std::vector<Asker> Dictionaries::withdraw(const Askers& askers) {
  std::vector<Asker> withdrawn = askers.among(lookups_);
  for (const Asker& asker : withdrawn) {
    missing_.erase({key_missed_by(lookups_.extract(asker).mapped()), asker});
  }
  return withdrawn;
}

bool Dictionaries::has_waiting(ProcessId process) const {
  const auto lookup = lookups_.lower_bound({process});
  return lookup != lookups_.end() && lookup->first.process == process;
}

void Dictionaries::forget_host(HostId host) {
  for (auto& [name, dictionary] : dictionaries_) {
    if (dictionary.is_for_each_host && dictionary.tables.contains(host)) {
      used_ -= cost_of(dictionary.tables.extract(host).mapped());
    }
  }
}

std::optional<std::string> Dictionaries::obstacle_to_move(const Heirs& heirs) const {
  for (const auto& [name, dictionary] : dictionaries_) {
    if (!dictionary.is_for_each_host) {
      continue;
    }
    std::map<HostId, Table> merged;
    for (const auto& [host, table] : dictionary.tables) {
      for (const HostId heir : heirs_of(host, heirs)) {
        for (const auto& [key, value] : table) {
          if (merged[heir].try_emplace(key, value).first->second != value) {
            return fmt::format(
                "ranks of two hosts would share one, and each host has its own value for '{}' in the "
                "dictionary '{}'",
                key, name);
          }
        }
      }
    }
    for (const auto& [asker, lookup] : lookups_) {
      const std::set<HostId> places = heirs_of(lookup.host, heirs);
      // The publisher may get to another host, or find the key taken.
      if (lookup.request.dictionary == name &&
          (places.size() != 1 || merged[*places.begin()].contains(key_missed_by(lookup).second))) {
        return fmt::format(
            "a lookup waits for a host's own entries in the dictionary '{}', so that host's ranks must stay "
            "among themselves",
            name);
      }
    }
  }
  return std::nullopt;
}

void Dictionaries::follow_move(const Heirs& heirs, const Membership& members) {
  for (auto& [name, dictionary] : dictionaries_) {
    if (!dictionary.is_for_each_host) {
      continue;
    }
    used_ -= cost_of(name, dictionary);
    for (const auto& [host, table] : std::exchange(dictionary.tables, {})) {
      for (const HostId heir : heirs_of(host, heirs)) {
        dictionary.tables[heir].insert(table.begin(), table.end());
      }
    }
    used_ += cost_of(name, dictionary);
  }
  for (auto& [asker, lookup] : lookups_) {
    lookup.host = members[asker.process].host;
  }
}

Dictionaries::Dictionary& Dictionaries::existing(const std::string& name) {
  const auto found = dictionaries_.find(name);
  if (found == dictionaries_.end()) {
    fail(ErrorClass::name, "there is no dictionary named '{}'", name);
  }
  return found->second;
}

void Dictionaries::create(const std::string& name, bool is_for_each_host) {
  if (!dictionaries_.contains(name)) {
    charge(cost_of_entry(name), 0);
    dictionaries_[name].is_for_each_host = is_for_each_host;
  }
}

void Dictionaries::remove(const std::string& name) {
  used_ -= cost_of(name, existing(name));
  dictionaries_.erase(name);
  auto waiting = missing_.lower_bound({{name, {}}, {}});
  for (; waiting != missing_.end() && waiting->first.first == name; waiting = missing_.erase(waiting)) {
    out_.refuse(waiting->second, ErrorClass::name, fmt::format("the dictionary '{}' has been removed", name));
    lookups_.erase(waiting->second);
  }
}

void Dictionaries::publish(Table& table, const UseDictionary& request) {
  Bytes added = 0;
  Bytes freed = 0;
  for (const auto& [key, value] : request.entries) {
    added += cost_of_entry(key, value);
    if (const auto old = table.find(key); old != table.end()) {
      if (request.use != UseDictionary::Use::replace) {
        fail(ErrorClass::dict_exists, "the dictionary '{}' already has the key '{}'", request.dictionary,
             key);
      }
      freed += cost_of_entry(key, old->second);
    }
  }
  charge(added, freed);
  for (const auto& [key, value] : request.entries) {
    table[key] = value;
  }
}

void Dictionaries::unpublish(Table& table, const UseDictionary& request) {
  for (const auto& [key, ignored] : request.entries) {
    if (!table.contains(key)) {
      fail(ErrorClass::name, "the dictionary '{}' has no key '{}'", request.dictionary, key);
    }
  }
  for (const auto& [key, ignored] : request.entries) {
    if (const auto entry = table.extract(key)) {
      used_ -= cost_of_entry(key, entry.mapped());
    }
  }
}

void Dictionaries::charge(Bytes added, Bytes freed) {
  if (added > freed && used_ - freed + added > capacity_) {
    fail(ErrorClass::no_mem, "the job's dictionaries are full: together they can hold {} MiB",
         capacity_ / mebibyte);
  }
  used_ = used_ - freed + added;
}

void Dictionaries::answer_or_wait(const Asker& asker, Lookup lookup) {
  const Entries& wanted = lookup.request.entries;
  if (const auto found = dictionaries_.find(lookup.request.dictionary); found != dictionaries_.end()) {
    const Table& table = table_for(found->second, lookup.host);
    // The search starts where it last stopped. So a lookup of many keys passes over them twice in all, and
    // not once for each that is published.
    std::size_t index = lookup.missing.value_or(0);
    std::size_t left = wanted.size();
    for (; left > 0 && table.contains(wanted[index].first); --left) {
      index = (index + 1) % wanted.size();
    }
    if (left == 0) {
      return out_.answer(asker, entries_present(table, wanted));
    }
    lookup.missing = index;
  }
  missing_.insert({key_missed_by(lookup), asker});
  lookups_[asker] = std::move(lookup);
}

void Dictionaries::wake(const MissingKey& key) {
  std::vector<Asker> askers;
  auto waiting = missing_.lower_bound({key, {}});
  for (; waiting != missing_.end() && waiting->first == key; waiting = missing_.erase(waiting)) {
    askers.push_back(waiting->second);
  }
  for (const Asker& asker : askers) {
    answer_or_wait(asker, std::move(lookups_.extract(asker).mapped()));
  }
}

void Dictionaries::load(const saved::Dictionaries& saved) {
  dictionaries_ = saved.dictionaries;
  lookups_ = saved.lookups;
  for (const auto& [name, dictionary] : dictionaries_) {
    used_ += cost_of(name, dictionary);
  }
  for (const auto& [asker, lookup] : lookups_) {
    missing_.insert({key_missed_by(lookup), asker});
  }
}

}  // namespace ductile::control
