#include <unistd.h>

#include <array>
#include <cerrno>
#include <map>

#include "harness.hpp"

namespace {

using Entries = std::map<std::string, std::string>;

MPI_Info make_info(const Entries& entries = {}) {
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create(&info));
  for (const auto& [key, value] : entries) {
    OK(MPI_Info_set(info, key.c_str(), value.c_str()));
  }
  return info;
}

Entries entries_of(MPI_Info info) {
  int count = 0;
  OK(MPI_Info_get_nkeys(info, &count));
  Entries entries;
  for (int index = 0; index < count; ++index) {
    std::array<char, MPI_MAX_INFO_KEY> key{};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int capacity = value.size();
    int found = 0;
    OK(MPI_Info_get_nthkey(info, index, key.data()));
    OK(MPI_Info_get_string(info, key.data(), &capacity, value.data(), &found));
    CHECK(found && entries.emplace(key.data(), value.data()).second);
  }
  return entries;
}

Entries take_entries(MPI_Info info) {
  Entries entries = entries_of(info);
  OK(MPI_Info_free(&info));
  CHECK(info == MPI_INFO_NULL);
  return entries;
}

}  // namespace

CASE(keys_are_set_replaced_and_deleted) {
  MPI_Info info = make_info({{"a", "1"}, {"A", " two words "}, {"b", "3"}, {"empty", ""}});
  OK(MPI_Info_set(info, "b", "4"));
  OK(MPI_Info_delete(info, "a"));
  FAILS(MPI_ERR_INFO_NOKEY, "key is 'a'", MPI_Info_delete(info, "a"));
  CHECK_EQ(take_entries(info), Entries{{"A", " two words "}, {"b", "4"}, {"empty", ""}});
}

CASE(a_duplicate_has_the_same_order_and_its_own_life) {
  MPI_Info info = make_info({{"z", "1"}});
  OK(MPI_Info_set(info, "a", "2"));
  MPI_Info copy = MPI_INFO_NULL;
  OK(MPI_Info_dup(info, &copy));
  OK(MPI_Info_set(info, "z", "changed"));
  OK(MPI_Info_free(&info));
  std::array<char, MPI_MAX_INFO_KEY> key{};
  OK(MPI_Info_get_nthkey(copy, 0, key.data()));
  CHECK_EQ(std::string(key.data()), "z");
  CHECK_EQ(take_entries(copy), Entries{{"a", "2"}, {"z", "1"}});
}

CASE(values_are_cut_to_the_buffer) {
  MPI_Info info = make_info({{"key", "value"}});
  std::string buffer = "######";
  int found = 0;
  int size = 0;
  OK(MPI_Info_get_string(info, "key", &size, nullptr, &found));
  CHECK(found && size == 6);
  size = 3;
  OK(MPI_Info_get_string(info, "key", &size, buffer.data(), &found));
  CHECK(size == 6 && buffer == std::string("va\0###", 6));
  OK(MPI_Info_get(info, "key", 3, buffer.data(), &found));
  CHECK(found && buffer == std::string("val\0##", 6));
  OK(MPI_Info_get_valuelen(info, "key", &size, &found));
  CHECK(found && size == 5);
  OK(MPI_Info_free(&info));
}

CASE(a_missing_key_leaves_the_outputs_alone) {
  MPI_Info info = make_info();
  std::string buffer = "###";
  int size = 3;
  std::array found{1, 1, 1};
  OK(MPI_Info_get_string(info, "key", &size, buffer.data(), &found[0]));
  OK(MPI_Info_get(info, "key", size, buffer.data(), &found[1]));
  OK(MPI_Info_get_valuelen(info, "key", &size, &found[2]));
  CHECK_EQ(found, std::array{0, 0, 0});
  CHECK(size == 3 && buffer == "###");
  OK(MPI_Info_free(&info));
}

CASE(keys_and_values_have_limits) {
  const std::string key(MPI_MAX_INFO_KEY - 1, 'k');
  const std::string value(MPI_MAX_INFO_VAL, 'v');
  MPI_Info info = make_info({{key, value}});
  FAILS(MPI_ERR_INFO_KEY, "key is 'kkk", MPI_Info_set(info, (key + "k").c_str(), "v"));
  FAILS(MPI_ERR_INFO_KEY, "key is empty", MPI_Info_set(info, "", "v"));
  FAILS(MPI_ERR_INFO_KEY, "key is a null", MPI_Info_delete(info, nullptr));
  const std::string too_many = std::to_string(MPI_MAX_INFO_VAL + 1) + " characters";
  FAILS(MPI_ERR_INFO_VALUE, too_many.c_str(), MPI_Info_set(info, "k", (value + "v").c_str()));
  FAILS(MPI_ERR_INFO_VALUE, "value is a null", MPI_Info_set(info, "k", nullptr));
  CHECK_EQ(take_entries(info), Entries{{key, value}});
}

CASE(bad_numbers_and_pointers_are_named) {
  MPI_Info info = make_info({{"key", "value"}});
  std::array<char, MPI_MAX_INFO_KEY> text{};
  int found = 0;
  int size = -2;
  FAILS(MPI_ERR_ARG, "n is 1", MPI_Info_get_nthkey(info, 1, text.data()));
  FAILS(MPI_ERR_ARG, "n is -1", MPI_Info_get_nthkey(info, -1, text.data()));
  FAILS(MPI_ERR_ARG, "buflen is -2", MPI_Info_get_string(info, "key", &size, text.data(), &found));
  FAILS(MPI_ERR_ARG, "valuelen is -2", MPI_Info_get(info, "key", size, text.data(), &found));
  size = 4;
  FAILS(MPI_ERR_ARG, "value is a null", MPI_Info_get_string(info, "key", &size, nullptr, &found));
  FAILS(MPI_ERR_ARG, "nkeys is a null", MPI_Info_get_nkeys(info, nullptr));
  OK(MPI_Info_free(&info));
  FAILS(MPI_ERR_ARG, "argc is -1", MPI_Info_create_env(-1, nullptr, &info));
  FAILS(MPI_ERR_INFO, "info is MPI_INFO_NULL", MPI_Info_free(&info));
  info = MPI_INFO_ENV;
  FAILS(MPI_ERR_INFO, "info is MPI_INFO_ENV", MPI_Info_free(&info));
}

CASE(tens_of_thousands_of_keys) {
  if (world.rank != 0) {
    return;
  }
  constexpr int count = 30'000;
  Entries expected;
  for (int index = 0; index < count; ++index) {
    expected["key " + std::to_string(index)] = std::to_string(index);
  }
  MPI_Info info = make_info(expected);
  for (int index = 0; index < count; index += 3) {
    const std::string key = "key " + std::to_string(index);
    OK(MPI_Info_delete(info, key.c_str()));
    expected.erase(key);
  }
  CHECK_EQ(take_entries(info), expected);
}

PROCESS_CASE(the_environment_describes_this_process) {
  std::array<char, MPI_MAX_INFO_VAL> text{};
  Entries environment = entries_of(MPI_INFO_ENV);
  CHECK(environment["command"].ends_with(program_invocation_short_name));
  CHECK_EQ(environment["maxprocs"], std::to_string(world.size));
  CHECK_EQ(environment["wdir"], ::getcwd(text.data(), text.size()));
  ::gethostname(text.data(), text.size());
  CHECK_EQ(environment["host"], text.data());
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create_env(0, nullptr, &info));
  CHECK_EQ(take_entries(info), environment);
  OK(MPI_Info_dup(MPI_INFO_ENV, &info));
  CHECK_EQ(take_entries(info), environment);
}

CASE(create_env_takes_the_command_line_that_it_is_given) {
  std::array<std::string, 3> words{"solver", "-n", "5"};
  std::array<char*, 4> argv{words[0].data(), words[1].data(), words[2].data(), nullptr};
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Info_create_env(3, argv.data(), &info));
  Entries environment = take_entries(info);
  CHECK_EQ(environment["command"], "solver");
  CHECK_EQ(environment["argv"], "-n 5");
  FAILS(MPI_ERR_ARG, "argv[3]", MPI_Info_create_env(4, argv.data(), &info));
  words[2].assign(MPI_MAX_INFO_VAL, '5');
  argv[2] = words[2].data();
  OK(MPI_Info_create_env(3, argv.data(), &info));
  CHECK(!take_entries(info).contains("argv"));
}
