#include "os/own_sockets.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>

#include "os/descriptor.hpp"
#include "os/small_file.hpp"
#include "os/system_error.hpp"

namespace ductile::os {
namespace {

using VisitName = FunctionRef<void(std::string_view)>;

/// UNIX_DIAG_UID and UDIAG_SHOW_UID. Linux before 5.3 ignores the request.
constexpr int owner_field = 7;
constexpr unsigned show_owner = 0x40;

/// Calls back with each entry whose name is a number, until that returns true.
bool is_any_number_in(const Descriptor& directory, FunctionRef<bool(const char*)> test) {
  alignas(dirent64) std::array<char, 2048> records;
  for (long size = 0;
       (size = ::syscall(SYS_getdents64, directory.get(), records.data(), records.size())) > 0;) {
    for (long offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&records[offset]);
      if (std::isdigit(entry->d_name[0]) != 0 && test(entry->d_name)) {
        return true;
      }
      offset += entry->d_reclen;
    }
  }
  return false;
}

/// For a kernel that does not tell who owns a socket: looks for it among the descriptors that this user can
/// see.
bool is_own_socket(ino_t inode) {
  const Descriptor processes(::open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat found {};
  const auto is_held_by = [&](const char* process) {
    const Descriptor folder(::openat(processes.get(), process, O_PATH | O_CLOEXEC));
    const Descriptor held(::openat(folder.get(), "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return is_any_number_in(held, [&](const char* number) {
      // Only the link is read first, since a file on a dead server would hang a stat.
      std::array<char, 32> target{};
      ::readlinkat(held.get(), number, target.data(), target.size() - 1);
      return std::string_view(target.data()).starts_with("socket:[") &&
             std::strtoull(&target[8], nullptr, 10) == inode && ::fstatat(held.get(), number, &found, 0) == 0;
    });
  };
  return (is_held_by("self") || is_any_number_in(processes, is_held_by)) && found.st_uid == ::geteuid();
}

void visit_if_own(nlmsghdr& record, int type, std::string_view prefix, VisitName visit) {
  auto* socket = static_cast<unix_diag_msg*>(NLMSG_DATA(&record));
  std::string_view name;
  std::optional<uid_t> owner;
  auto left = static_cast<int>(record.nlmsg_len - NLMSG_LENGTH(sizeof *socket));
  for (auto* field = reinterpret_cast<rtattr*>(socket + 1); RTA_OK(field, left);
       field = RTA_NEXT(field, left)) {
    if (field->rta_type == UNIX_DIAG_NAME) {
      name = {static_cast<const char*>(RTA_DATA(field)), RTA_PAYLOAD(field)};
    } else if (field->rta_type == owner_field) {
      std::memcpy(&owner.emplace(), RTA_DATA(field), sizeof(uid_t));
    }
  }
  if (socket->udiag_type == type && name.starts_with('\0') && name.substr(1).starts_with(prefix) &&
      (owner ? *owner == ::geteuid() : is_own_socket(socket->udiag_ino))) {
    visit(name.substr(1));
  }
}

bool try_to_ask_unix_diag(int type, std::string_view prefix, VisitName visit) {
  // An accepted connection shows its listener's name, but does not hold it.
  const struct {
    nlmsghdr header;
    unix_diag_req wanted;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
            {.sdiag_family = AF_UNIX,
             .udiag_states = 1U << TCP_LISTEN | 1U << TCP_CLOSE,
             .udiag_show = UDIAG_SHOW_NAME | show_owner}};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) < 0) {
    return false;
  }
  alignas(nlmsghdr) std::array<char, 8192> answer;
  while (true) {
    ssize_t left =
        check(retry_interrupted([&] { return ::recv(kernel.get(), answer.data(), answer.size(), 0); }),
              "list the sockets");
    for (auto* record = reinterpret_cast<nlmsghdr*>(answer.data()); NLMSG_OK(record, left);
         record = NLMSG_NEXT(record, left)) {
      if (record->nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        return record->nlmsg_type == NLMSG_DONE;
      }
      visit_if_own(*record, type, prefix, visit);
    }
  }
}

void visit_names_in_proc(int type, std::string_view prefix, VisitName visit) {
  constexpr unsigned unconnected = 1;
  const std::string table = read_small_file("/proc/net/unix").value_or("");
  for (std::size_t start = 0, end = 0; (end = table.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const std::string line = table.substr(start, end - start);
    unsigned its_type = 0;
    unsigned state = 0;
    ino_t inode = 0;
    const auto marker = line.find(" @" + std::string(prefix));
    if (marker != std::string::npos &&
        std::sscanf(line.c_str(), "%*s %*s %*s %*s %4x %2x %lu", &its_type, &state, &inode) == 3 &&
        static_cast<int>(its_type) == type && state == unconnected && is_own_socket(inode)) {
      visit(std::string_view(line).substr(marker + 2));
    }
  }
}

}  // namespace

void for_each_own_socket_name(int type, std::string_view prefix, FunctionRef<void(std::string_view)> visit) {
  if (!try_to_ask_unix_diag(type, prefix, visit)) {
    visit_names_in_proc(type, prefix, visit);
  }
}

}  // namespace ductile::os
