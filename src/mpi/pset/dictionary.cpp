#include "mpi/pset/dictionary.hpp"

#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/inquiry/process_sets.hpp"
#include "mpi/lifecycle/lifecycle.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

using Use = control::UseDictionary::Use;

/// For a hint with two allowed values: whether it has the one that is not `usual`.
bool is_chosen(const Info* info, const char* key, std::string_view usual, std::string_view other) {
  const std::string value = hint(info, key).value_or(std::string(usual));
  if (value != usual && value != other) {
    fail(ErrorClass::info_value, "{} is '{}', and must be {} or {}", key, value, usual, other);
  }
  return value == other;
}

control::Entries keys_of(std::string_view list) {
  control::Entries keys;
  for (std::string& key : items_of(list)) {
    if (key.empty() || key.size() >= the_abi->max_info_key) {
      fail(ErrorClass::info_key, "a key in the list has {} characters, and must have 1 to {}", key.size(),
           the_abi->max_info_key - 1);
    }
    keys.emplace_back(std::move(key), "");
  }
  return keys;
}

HandleOf<Request> use_dictionary(
    Use use, std::string_view name, control::Entries entries = {},
    ReplyHandler deliver = [](control::Reply&) {}, std::optional<std::int64_t> timeout = {}) {
  constexpr Bytes longest = 255;
  the_lifecycle->require_in_use();
  if (name.empty() || name.size() > longest || name.starts_with(control::reserved_prefix)) {
    fail(ErrorClass::arg, "dict is '{}', and must have 1 to {} characters and not start with {}", name,
         longest, control::reserved_prefix);
  }
  const auto unraised =
      make_ref<ErrorScope>(Kind::request, Ref(&resolve(HandleOf<Errhandler>{constant::errors_return}, "")));
  return submit_inquiry(*unraised,
                        {.question = control::UseDictionary{use, std::string(name), std::move(entries)},
                         .nanoseconds = timeout},
                        std::move(deliver), Cancellable::yes);
}

}  // namespace

void dict_icreate(std::string_view dict, const Info* info, HandleOf<Request>& request) {
  request =
      use_dictionary(is_chosen(info, "scope", "job", "host") ? Use::create_for_each_host : Use::create, dict);
}

void dict_iremove(std::string_view dict, HandleOf<Request>& request) {
  request = use_dictionary(Use::remove, dict);
}

void dict_ipublish(std::string_view dict, const Info& entries, const Info* info, HandleOf<Request>& request) {
  control::Entries published = entries.entries();
  for (const auto& [key, value] : published) {
    if (key.find(';') != std::string::npos) {
      fail(ErrorClass::info_key, "the key '{}' has a semicolon, which separates keys in a list", key);
    }
  }
  request = use_dictionary(is_chosen(info, "if_exists", "fail", "replace") ? Use::replace : Use::publish,
                           dict, std::move(published));
}

void dict_ilookup(std::string_view dict, std::string_view keys, const Info* info, HandleArray<Info> entries,
                  HandleOf<Request>& request) {
  const auto deliver = [entries](const control::Reply& reply) {
    entries.set(0, publish(make_ref<Info>(std::get<control::Found>(reply).entries)));
  };
  const Use use = is_chosen(info, "wait", "true", "false") ? Use::look_up : Use::wait_for;
  // The controller takes the empty key for all keys.
  const bool wants_all = use == Use::look_up && keys == ";";
  request = use_dictionary(use, dict, wants_all ? control::Entries{{"", ""}} : keys_of(keys), deliver,
                           timeout_of(info));
}

void dict_iunpublish(std::string_view dict, std::string_view keys, HandleOf<Request>& request) {
  request = use_dictionary(Use::unpublish, dict, keys_of(keys));
}

}  // namespace ductile::mpi
