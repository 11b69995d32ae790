#include "launcher/process/backtraces.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "image/text_scanner.hpp"
#include "launcher/common/text.hpp"
#include "os/signal_name.hpp"

namespace ductile::launcher {
namespace {

using image::TextScanner;

/// A template's name can fill pages.
constexpr std::size_t longest_name = 160;

struct CodeMapping {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t offset;
  std::string file;
};

CodeMapping parse_mapping(std::string_view line) {
  TextScanner fields(line);
  return {fields.number(16), fields.number(16), fields.skip_words(1).number(16),
          std::string(fields.skip_words(2).rest())};
}

/// The function of MPI whose entry point has this name, or nothing.
std::string mpi_function_of(std::string_view name) {
  for (const std::string_view prefix : {"general_", "chained_", "P", "Q"}) {
    name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  }
  return std::string(
      name.starts_with("MPI_") || name.starts_with("MPIX_") ? name.substr(0, name.find_first_of("(.")) : "");
}

bool is_of_system(const std::string& file) {
  const std::string name = std::filesystem::path(file).filename();
  return std::ranges::any_of(std::array{"libc.so", "libc-", "libpthread", "libductile", "[vdso]"},
                             [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

int BacktraceReader::signal_of(const control::Backtraces& backtraces) {
  TextScanner fields(backtraces.text);
  return fields.word() == "!" ? static_cast<int>(fields.number(16)) : 0;
}

std::vector<std::vector<BacktraceReader::Frame>> BacktraceReader::read(
    const control::Backtraces& backtraces) {
  const std::vector<std::string> lines = split(backtraces.text.c_str(), "\n");
  std::vector<CodeMapping> mappings;
  for (const std::string& line : lines) {
    if (!line.starts_with('@') && !line.starts_with('!')) {
      mappings.push_back(parse_mapping(line));
    }
  }
  std::vector<std::vector<Frame>> threads;
  for (const std::string& line : lines) {
    if (!line.starts_with('@')) {
      continue;
    }
    std::vector<Frame>& frames = threads.emplace_back();
    for (TextScanner numbers(std::string_view(line).substr(1));
         const std::uint64_t code = numbers.number(16);) {
      const auto mapping = std::ranges::find_if(mappings, [&](const CodeMapping& one) {
        return code >= one.start && code < one.end && !one.file.empty();
      });
      if (mapping == mappings.end()) {
        frames.push_back({"?", {code}});
      } else {
        const SymbolTable& table = tables_.try_emplace(mapping->file, mapping->file).first->second;
        frames.push_back({mapping->file, table.look_up(code - mapping->start + mapping->offset)});
        frames.back().place.function = frames.back().place.function.substr(0, longest_name);
      }
    }
  }
  return threads;
}

Crash BacktraceReader::read_crash(const control::Backtraces& backtraces) {
  const int signal = signal_of(backtraces);
  Crash crash{os::signal_name(signal)};
  if (signal == SIGSEGV || signal == SIGBUS) {
    crash.cause += fmt::format(" at address {:#x}", TextScanner(backtraces.text).skip_words(2).number(16));
  }
  for (const std::vector<Frame>& frames : read(backtraces)) {
    for (const auto& [file, place] : frames) {
      crash.frames.push_back(
          fmt::format("{} ({}+{:#x})", place.function.empty() ? "?" : place.function, file, place.address));
    }
  }
  return crash;
}

std::vector<std::string> BacktraceReader::fold(const control::Backtraces& backtraces) {
  std::vector<std::string> stacks;
  for (std::vector<Frame>& frames : read(backtraces)) {
    const auto call = std::ranges::find_if(
        frames, [](const Frame& frame) { return !mpi_function_of(frame.place.function).empty(); });
    const auto is_within_call = [&](const Frame& frame) {
      return frame.file == call->file || is_of_system(frame.file);
    };
    if (call != frames.end() && std::all_of(frames.begin(), call, is_within_call)) {
      frames.erase(frames.begin(), call);
    }
    std::vector<std::string> names;
    std::ranges::reverse(frames);
    for (const Frame& frame : frames) {
      const std::string& function = frame.place.function;
      // The redirections of the C library's functions are no part of the program.
      if (function.find("ductile::image::") != std::string::npos) {
        continue;
      }
      std::string name = function.empty()
                             ? fmt::format("[{}]", std::filesystem::path(frame.file).filename().string())
                         : mpi_function_of(function).empty() ? function
                                                             : mpi_function_of(function);
      std::ranges::replace(name, ';', ',');
      if (names.empty() || names.back() != name) {
        names.push_back(std::move(name));
      }
    }
    stacks.push_back(fmt::to_string(fmt::join(names, ";")));
  }
  return stacks;
}

}  // namespace ductile::launcher
