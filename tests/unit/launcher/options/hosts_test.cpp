#include "launcher/options/hosts.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "launcher/complaint.hpp"

namespace ductile::launcher {
namespace {

std::string hosts_in(std::string_view text) {
  std::string hosts;
  for (const WordLine& line : split_into_words(text, "hosts")) {
    const HostEntry host = parse_host_line(line);
    hosts += fmt::format("{}*{} ", host.name, host.slots.value_or(1));
  }
  return hosts;
}

TEST(HostFile, BothSyntaxesAsPeopleSaveThem) {
  for (const char* text :
       {"a:2\nb\n", "a slots=2 max_slots=4\nb", "\xEF\xBB\xBF\ta:2 \r\n\r\n# c\r\nb#d e\r\n",
        "me@a\tslots = 2\rb ifhn=x\r", "a:2 ifhn=x # two\n \t\nb:1\n\n\n", "a cpu=2 max-slots=2\nb count=1",
        "\"a\" SLOTS= 2\n'b'", "a slots=2#two\nb"}) {
    EXPECT_EQ(hosts_in(text), "a*2 b*1 ") << text;
  }
  EXPECT_EQ(hosts_in("::1 slots=3\n192.0.2.1:4\nn-1.example"), "::1*3 192.0.2.1*4 n-1.example*1 ");
}

TEST(HostFile, UsersAndPortsAreForSsh) {
  for (const char* text : {"me@a:2 port=22", "a:2 user=me port=22", "a slots=2 username=me port=22"}) {
    const HostEntry host = parse_host_line(split_into_words(text, "hosts").at(0));
    EXPECT_EQ(fmt::format("{} {} {}", host.user, host.name, host.port), "me a 22") << text;
  }
}

TEST(HostFile, ABadLineIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"b 4", "cannot understand '4'"},
      {"b binding=user:0,1", "--rankfile"},
      {"b c", "cannot understand 'c'"},
      {"b slot=4", "cannot understand 'slot=4'"},
      {"b slots=-1", "'-1'"},
      {"b slots=", "''"},
      {"b:0", "'0'"},
      {"b:2.5", "'2.5'"},
      {"b port=ssh", "'ssh'"},
      {"slots=2", "not a host name"},
      {":2", "not a host name"},
      {"b,c", "not a host name"},
      {"-b", "not a host name"},
      {"me@-b", "not a host name"},
      {"$NODE", "not a host name"},
      {"b[1-4]", "not a host name"},
      {"b\xC2\xA0", "not a host name"},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.first);
    expect_complaint([&] { hosts_in("a\r\n" + test.first); }, "hosts, line 2");
    expect_complaint([&] { hosts_in(test.first); }, test.second);
  }
  expect_complaint([] { hosts_in({"\xFF\xFEn\0", 4}); }, "save it as UTF-8");
}

TEST(HostList, CommasOrBlanksSeparate) {
  const std::vector<HostEntry> hosts = parse_host_list("-H", "a:2, b\nme@c,");
  ASSERT_EQ(hosts.size(), 3);
  EXPECT_TRUE(hosts[0].slots == 2 && hosts[1].name == "b" && hosts[2].user == "me");
  expect_complaint([] { parse_host_list("-H", " ,"); }, "-H names no host");
}

}  // namespace
}  // namespace ductile::launcher
