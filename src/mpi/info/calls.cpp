#include "mpi/info/calls.hpp"

#include "base/checked.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/info/environment.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

std::string_view checked_key(const char* key) {
  if (key == nullptr || *key == '\0') {
    fail(ErrorClass::info_key, "key is {}", key == nullptr ? "a null pointer" : "empty");
  }
  // MPI_Info_get_nthkey must fit the terminator too into a buffer of MPI_MAX_INFO_KEY.
  const Bytes limit = the_abi->max_info_key - 1;
  const std::string_view text = key;
  if (text.size() > limit) {
    fail(ErrorClass::info_key, "key is '{:.40}...', of {} characters, and can have at most {}", text,
         text.size(), limit);
  }
  return text;
}

std::string_view checked_value(const char* value) {
  if (value == nullptr) {
    fail(ErrorClass::info_value, "value is a null pointer");
  }
  const Bytes limit = the_abi->max_info_value;
  const std::string_view text = value;
  if (text.size() > limit) {
    fail(ErrorClass::info_value, "value is '{:.40}...', of {} characters, and can have at most {}", text,
         text.size(), limit);
  }
  return text;
}

}  // namespace

void info_create(HandleOf<Info>& info) {
  info = publish(make_ref<Info>());
}

void info_create_env(int argc, char** argv, HandleOf<Info>& info) {
  if (argc < 0) {
    fail(ErrorClass::arg, "argc is {}, and must not be negative", argc);
  }
  std::vector<std::string> command_line;
  for (int index = 0; argv != nullptr && index < argc; ++index) {
    if (argv[index] == nullptr) {
      fail(ErrorClass::arg, "argv[{}] is a null pointer, and argc is {}", index, argc);
    }
    command_line.emplace_back(argv[index]);
  }
  info = publish(make_ref<Info>(describe_environment(std::move(command_line))));
}

void info_dup(Info& info, HandleOf<Info>& copy) {
  copy = publish(make_ref<Info>(filled(info).entries()));
}

void info_free(HandleOf<Info>& info) {
  require_not_predefined(resolve(info, "info"), "info");
  retire(info, "info");
}

void info_set(Info& info, const char* key, const char* value) {
  const std::string_view name = checked_key(key);
  filled(info).set(name, checked_value(value));
}

void info_delete(Info& info, const char* key) {
  if (!filled(info).erase(checked_key(key))) {
    fail(ErrorClass::info_nokey, "key is '{}', which the info object does not have", key);
  }
}

void info_get_string(Info& info, const char* key, int& capacity, char* value, bool& found) {
  if (const auto text = filled(info).get(checked_key(key))) {
    copy_text_and_tell_size(*text, value, "value", capacity, "buflen");
    found = true;
  }
}

void info_get_nkeys(Info& info, int& count) {
  count = narrow<int>(filled(info).size());
}

void info_get_nthkey(Info& info, int n, char* key) {
  const auto text = filled(info).key_at(static_cast<std::size_t>(n));
  if (!text) {
    fail(ErrorClass::arg, "n is {}, and the info object has {} keys", n, info.size());
  }
  copy_text(*text, key, the_abi->max_info_key);
}

void info_get(Info& info, const char* key, int max_length, char* value, bool& found) {
  if (const auto text = filled(info).get(checked_key(key))) {
    copy_text(*text, value, static_cast<Bytes>(max_length) + 1);
    found = true;
  }
}

void info_get_valuelen(Info& info, const char* key, int& length, bool& found) {
  if (const auto text = filled(info).get(checked_key(key))) {
    length = narrow<int>(text->size());
    found = true;
  }
}

}  // namespace ductile::mpi
