#include "launcher/report/history.hpp"

#include <algorithm>
#include <map>

#include "base/error_of.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "launcher/report/history_builder.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

/// Hands each event to the builder of its job. Jobs may share a file, and a job may be run again under its
/// old name.
class HistoryBuilders {
 public:
  void add_event(const Json& event) {
    const auto job = event.at("job").get<std::string>();
    if (!current_.contains(job) || all_[current_[job]].is_over_at(event)) {
      current_[job] = all_.size();
      all_.emplace_back(job);
    }
    all_[current_[job]].add_event(event);
  }

  std::vector<History> finish() {
    std::vector<History> histories;
    std::ranges::transform(all_, std::back_inserter(histories), &HistoryBuilder::finish);
    return histories;
  }

 private:
  std::vector<HistoryBuilder> all_;
  std::map<std::string, std::size_t> current_;
};

bool is_cut_short(std::string_view line) {
  constexpr std::string_view opening = R"({"event":)";
  return !line.empty() && (line.starts_with(opening) || opening.starts_with(line)) && !Json::accept(line);
}

/// The JSON library starts its messages with a code in brackets.
std::string_view without_code(std::string_view message) {
  return message.starts_with('[') ? message.substr(message.find(' ') + 1) : message;
}

}  // namespace

std::vector<History> parse_histories(std::string_view text) {
  HistoryBuilders builders;
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (is_cut_short(line) || split(line, " \t\r").empty()) {
      continue;
    }
    try {
      builders.add_event(Json::parse(line));
    } catch (const std::exception& error) {
      fail(ErrorClass::other, "line {} is not an event of mpiexec --events: {}", line_number,
           without_code(error.what()));
    }
  }
  return builders.finish();
}

std::vector<History> read_histories(const std::string& path) {
  const std::optional<std::string> text = read_file(path);
  if (!text) {
    os::fail_with_errno(fmt::format("read '{}'", path));
  }
  std::vector<History> histories;
  if (const auto error = error_of([&] { histories = parse_histories(*text); })) {
    fail(ErrorClass::other, "'{}': {}", path, error->what());
  }
  if (histories.empty()) {
    fail(ErrorClass::other, "'{}' has no events; mpiexec --events writes them", path);
  }
  return histories;
}

}  // namespace ductile::launcher
