#include "control/simulator/transcript.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>
#include <typeinfo>

namespace ductile::control {
namespace {

std::string plain_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  const std::string name = full.get();
  return name.substr(name.rfind(':') + 1);
}

std::string describe_start(Incarnation who) {
  return fmt::format("{}.{}", number(who.process), number(who.started_in));
}

/// The members by which events and actions about hosts, copies and checkpoints differ.
template <class Message>
std::string describe_whereabouts(const Message& message) {
  std::string text;
  if constexpr (requires { number(message.id); }) {
    text += fmt::format(" #{}", number(message.id));
  }
  if constexpr (requires { number(message.host); }) {
    text += fmt::format(" h{}", number(message.host));
  }
  if constexpr (std::is_same_v<Message, Copy>) {
    text += fmt::format(" s{} h{}>h{}", number(message.segment.segment), number(message.from),
                        number(message.to));
  } else if constexpr (std::is_same_v<Message, Scrap>) {
    text += fmt::format(" s{}", number(message.segment));
  } else if constexpr (std::is_same_v<Message, Copied>) {
    text += message.has_worked ? "" : " failed";
  } else if constexpr (std::is_same_v<Message, StorageOrder>) {
    text += fmt::format(" step {}", number(message.step));
  } else if constexpr (std::is_same_v<Message, Record>) {
    text += " " + message.event;
  }
  return text;
}

/// The name of its type, and those of its members that tell most.
template <class... Alternatives>
std::string describe_any(const std::variant<Alternatives...>& any) {
  const auto describe_one = [](const auto& one) {
    std::string text = plain_name(typeid(one)) + describe_whereabouts(one);
    if constexpr (requires { one.who; }) {
      text.append(" ").append(describe_start(one.who));
    }
    if constexpr (requires { one.epoch; }) {
      text += fmt::format(" e{}", number(one.epoch));
    }
    if constexpr (requires { one.attachment; }) {
      text += fmt::format(" g{}", number(one.attachment.generation));
      text += one.attachment.medium == Medium::byte_stream ? " stream" : "";
    }
    if constexpr (requires { one.set.members; }) {
      text += fmt::format(" v{} [{}]", one.set.version, describe(one.set.members));
    }
    if constexpr (requires { one.message; }) {
      text.append(" ").append(describe_any(one.message));
    } else if constexpr (requires { one.question; }) {
      text.append(" ").append(describe_any(one.question));
    } else if constexpr (requires { one.reply; }) {
      text = describe(one.reply);
    } else if constexpr (requires { one.error_class; }) {
      text += " (" + one.reason + ")";
    }
    return text;
  };
  return std::visit(describe_one, any);
}

std::string describe_action(const Action& action, bool in_full) {
  if (const auto* start = std::get_if<Start>(&action)) {
    const std::string place = in_full ? describe_whereabouts(*start) : "";
    return fmt::format("start {}{}", describe_start(start->who), place);
  }
  if (const auto* discard = std::get_if<Discard>(&action)) {
    return fmt::format("discard {}", describe_start(discard->who));
  }
  if (const auto* tell = std::get_if<Tell>(&action)) {
    return fmt::format("{}: {}", number(tell->process), describe_any(tell->message));
  }
  if (const auto* tell = std::get_if<TellAll>(&action)) {
    // These only go with a record or a start, and change no rank's course.
    const bool is_aside =
        std::holds_alternative<Resized>(tell->message) || std::holds_alternative<Placed>(tell->message);
    return is_aside ? "" : fmt::format("all: {}", describe_any(tell->message));
  }
  if (const auto* order = std::get_if<SignalAll>(&action)) {
    return fmt::format("signal {}", order->signal);
  }
  if (const auto* over = std::get_if<ResizeOver>(&action)) {
    return over->obstacle.empty() ? "resized" : "not resized: " + over->obstacle;
  }
  if (const auto* finish = std::get_if<Finish>(&action)) {
    return fmt::format("finish {}", finish->status);
  }
  if (!in_full) {
    return "";
  }
  const auto* report = std::get_if<Report>(&action);
  return report != nullptr ? report->text : describe_any(action);
}

}  // namespace

std::string describe(const ProcessSet& processes) {
  std::string text;
  for (const ProcessId process : processes) {
    text.append(text.empty() ? "" : " ").append(std::to_string(number(process)));
  }
  return text;
}

std::string describe(const Reply& reply) {
  return describe_any(reply);
}

std::string describe(const Event& event) {
  return describe_any(event);
}

std::string transcript(const Actions& actions, bool in_full) {
  std::string text;
  for (const Action& action : actions) {
    const std::string part = describe_action(action, in_full);
    text += (text.empty() || part.empty() ? "" : "; ") + part;
  }
  return text;
}

}  // namespace ductile::control
