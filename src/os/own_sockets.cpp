#include "os/own_sockets.hpp"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string>

#include "os/descriptor.hpp"
#include "os/small_file.hpp"
#include "os/system_error.hpp"

namespace ductile::os {
namespace {

using VisitName = FunctionRef<void(std::string_view)>;

void visit_if_own(nlmsghdr& record, int type, uid_t user, VisitName visit) {
  auto* socket = static_cast<unix_diag_msg*>(NLMSG_DATA(&record));
  std::string_view name;
  uid_t owner = user;
  auto left = static_cast<int>(record.nlmsg_len - NLMSG_LENGTH(sizeof *socket));
  for (auto* field = reinterpret_cast<rtattr*>(socket + 1); RTA_OK(field, left);
       field = RTA_NEXT(field, left)) {
    if (field->rta_type == UNIX_DIAG_NAME) {
      name = {static_cast<const char*>(RTA_DATA(field)), RTA_PAYLOAD(field)};
    } else if (field->rta_type == UNIX_DIAG_UID) {
      std::memcpy(&owner, RTA_DATA(field), sizeof owner);
    }
  }
  if (owner == user && socket->udiag_type == type && name.starts_with('\0')) {
    visit(name.substr(1));
  }
}

bool try_to_ask_unix_diag(int type, VisitName visit) {
  // An accepted connection shows its listener's name, but does not hold it.
  const struct {
    nlmsghdr header;
    unix_diag_req wanted;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
            {.sdiag_family = AF_UNIX,
             .udiag_states = 1U << TCP_LISTEN | 1U << TCP_CLOSE,
             .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_UID}};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) < 0) {
    return false;
  }
  const uid_t user = ::geteuid();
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
      visit_if_own(*record, type, user, visit);
    }
  }
}

void visit_names_of_all_users(int type, VisitName visit) {
  constexpr unsigned unconnected = 1;
  const std::string table = read_small_file("/proc/net/unix").value_or("");
  for (std::size_t start = 0, end = 0; (end = table.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const std::string line = table.substr(start, end - start);
    unsigned its_type = 0;
    unsigned state = 0;
    const auto marker = line.find(" @");
    if (marker != std::string::npos &&
        std::sscanf(line.c_str(), "%*s %*s %*s %*s %4x %2x", &its_type, &state) == 2 &&
        static_cast<int>(its_type) == type && state == unconnected) {
      visit(std::string_view(line).substr(marker + 2));
    }
  }
}

}  // namespace

void for_each_own_socket_name(int type, FunctionRef<void(std::string_view)> visit) {
  if (!try_to_ask_unix_diag(type, visit)) {
    visit_names_of_all_users(type, visit);
  }
}

}  // namespace ductile::os
