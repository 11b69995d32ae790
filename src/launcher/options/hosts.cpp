#include "launcher/options/hosts.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <set>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/values.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

bool is_address(int family, const std::string& text) {
  in6_addr ignored{};
  return ::inet_pton(family, text.c_str(), &ignored) == 1;
}

/// Other names are unsafe: ssh would take them for a flag or hand them to a shell, or their flaw would be
/// invisible in its error message.
bool is_host_name(std::string_view name) {
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  return !name.empty() && !name.starts_with('-') && !name.starts_with('!') &&
         std::ranges::all_of(name, is_visible) &&
         name.find_first_of("=,;'\"`$&|<>()[]{}\\") == std::string_view::npos;
}

/// Splits "user@name:slots".
HostEntry parse_host(const std::string& origin, const std::string& text) {
  const auto at = text.find('@');
  HostEntry host{.name = text.substr(at + 1),
                 .origin = origin,
                 .user = at != std::string::npos ? text.substr(0, at) : ""};
  if (const auto colon = host.name.rfind(':');
      colon != std::string::npos && !is_address(AF_INET6, host.name)) {
    host.slots = parse_count(fmt::format("{}: the count in '{}'", origin, text), host.name.substr(colon + 1));
    host.name.erase(colon);
  }
  if (!is_host_name(host.name)) {
    fail_usage("{}: '{}' is not a host name", origin, text);
  }
  return host;
}

/// The line's words, without a comment that starts within a word, and with "key = value" joined into one
/// word.
Words host_line_words(const WordLine& line) {
  Words words;
  for (const std::string& whole : line.words) {
    const std::string word = whole.substr(0, whole.find('#'));
    if (!words.empty() && (word.starts_with('=') || words.back().ends_with('='))) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
    if (word.size() < whole.size()) {
      break;
    }
  }
  return words;
}

std::set<std::string> own_addresses() {
  std::set<std::string> addresses;
  ifaddrs* interfaces = nullptr;
  if (::getifaddrs(&interfaces) == 0) {
    for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
      std::array<char, NI_MAXHOST> text{};
      if (entry->ifa_addr != nullptr && ::getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), text.data(),
                                                      text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
        addresses.insert(text.data());
      }
    }
    ::freeifaddrs(interfaces);
  }
  return addresses;
}

}  // namespace

std::vector<HostEntry> parse_host_list(const std::string& flag, std::string_view list) {
  std::vector<HostEntry> hosts;
  for (const std::string& entry : split(list, ", \t\r\n")) {
    hosts.push_back(parse_host(flag, entry));
  }
  if (hosts.empty()) {
    fail_usage("{} names no host", flag);
  }
  return hosts;
}

HostEntry parse_host_line(const WordLine& line) {
  constexpr std::array<std::string_view, 3> without_effect{"max_slots", "max-slots", "ifhn"};
  const Words words = host_line_words(line);
  HostEntry host = parse_host(line.origin, words.front());
  host.is_from_file = true;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    const auto equals = word->find('=');
    const std::string key = equals != std::string::npos ? lower_case(word->substr(0, equals)) : "";
    if (key == "slots" || key == "cpu" || key == "count") {
      host.slots = parse_count(fmt::format("{}: {}", line.origin, key), word->substr(equals + 1));
    } else if (key == "user" || key == "username") {
      host.user = word->substr(equals + 1);
    } else if (key == "port") {
      host.port = std::to_string(parse_count(fmt::format("{}: port", line.origin), word->substr(equals + 1)));
    } else if (key == "binding") {
      fail_usage("{}: a host cannot have a binding of its own; use --bind-to or --rankfile", line.origin);
    } else if (std::find(without_effect.begin(), without_effect.end(), key) == without_effect.end()) {
      fail_usage("{}: cannot understand '{}'; write 'host:COUNT' or 'host slots=COUNT'", line.origin, *word);
    }
  }
  return host;
}

bool is_this_host(const std::string& name) {
  if (is_address(AF_INET, name) || is_address(AF_INET6, name)) {
    return name.starts_with("127.") || name == "::1" || own_addresses().contains(lower_case(name));
  }
  return control::name_one_host(name, os::host_name()) ||
         control::name_one_host(name, "localhost.localdomain");
}

}  // namespace ductile::launcher
