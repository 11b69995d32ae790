#include "launcher/checkpoint/same_case.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error_of.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/format.hpp"
#include "launcher/common/text.hpp"
#include "launcher/process/spawn.hpp"
#include "os/random.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

/// A larger file in the arguments is known by its size and time alone, since its change only gives a warning.
constexpr Bytes largest_compared_argument = 16 * mebibyte;
/// This path leads to the file even if that has no name, as with a long here-document.
constexpr const char* standard_input = "/proc/self/fd/0";

std::optional<Fingerprint> take_fingerprint(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  std::error_code nameless;
  return Fingerprint{std::filesystem::canonical(path, nameless), static_cast<std::uint64_t>(status.st_size),
                     status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec};
}

std::optional<std::uint64_t> checksum_of(const std::string& path, Bytes size) {
  std::optional<std::uint64_t> checksum;
  error_of([&] { checksum = undo::OpenFile(path, O_RDONLY).checksum(size); });
  return checksum;
}

void add_checksum(Fingerprint& file, const std::string& path) {
  if (const auto now = take_fingerprint(path);
      !file.checksum && now && now->size == file.size && now->modified == file.modified) {
    file.checksum = checksum_of(path, file.size);
  }
}

/// Whether the file at `path` starts with what was fingerprinted.
bool starts_alike(const Fingerprint& then, const std::string& path) {
  const std::optional<Fingerprint> now = take_fingerprint(path);
  return now && now->size >= then.size &&
         ((now->path == then.path && now->size == then.size && now->modified == then.modified) ||
          (then.checksum && checksum_of(path, then.size) == then.checksum));
}

bool is_unchanged(const Fingerprint& then, const std::string& path) {
  const std::optional<Fingerprint> now = take_fingerprint(path);
  return now && now->size == then.size && (now->modified == then.modified || starts_alike(then, path));
}

std::string describe_programs(const SavedLaunch& launch) {
  std::string text;
  for (std::size_t index = 0; index < launch.programs.size(); ++index) {
    text += fmt::format("{} {} ranks of", index > 0 ? " and" : "with", launch.ranks[index]);
    for (const std::string& word : launch.programs[index].command) {
      text += ' ' + word;
    }
  }
  return text;
}

/// A script may reach the same program by another path.
Words without_path(Words command) {
  command.front() = std::filesystem::path(command.front()).filename();
  return command;
}

/// Long commands that differ in one word are hard to tell apart.
std::string describe_first_difference(const Words& then, const Words& now) {
  const auto [old_word, word] = std::ranges::mismatch(then, now);
  const auto quote = [](Words::const_iterator next, const Words& words) {
    return next != words.end() ? fmt::format("'{}'", *next) : "nothing";
  };
  return fmt::format(" (it has {} where this one has {})", quote(old_word, then), quote(word, now));
}

Environment stated_variables_of(const PortableProgram& program) {
  Environment variables;
  for (const std::string& name : program.stated_variables) {
    variables[name] = program.environment.at(name);
  }
  return variables;
}

/// The tasks of a job array run one command, and often choose their case by this number alone.
std::optional<std::string> compare_array_tasks(const Environment& then, const Environment& now) {
  for (const char* name :
       {"SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID", "LSB_JOBINDEX", "SGE_TASK_ID"}) {
    if (then.contains(name) && now.contains(name) && then.at(name) != now.at(name)) {
      return fmt::format("which has {0}={1} (unset {0} if the array's tasks are to continue one run)", name,
                         then.at(name));
    }
  }
  return std::nullopt;
}

/// Whether a scheduler, a launcher or a login gives the variable another value each time.
bool is_of_session(std::string_view name) {
  constexpr std::string_view starts =
      "_ BASH_FUNC COLUMNS CUDA_VISIBLE_ DBUS_ DISPLAY DUCTILE_ ENVIRONMENT FLUX_ GFORTRAN_UNBUFFERED "
      "GPU_DEVICE_ HFI_NO_ HOST HYD I_MPI_ "
      "IPATH_NO_ JOB_ KRB5 LINES LS MOTD_ MPI_LOCAL MPIR_ OLDPWD OMPI_ OPAL_ PBS_ PE_ PMI PRTE_ PWD "
      "ROCR_VISIBLE_ SALLOC_ SBATCH_ "
      "SGE_ SHLVL SLURM SRUN_ SSH_ STY TERM TMP TMUX WINDOW XDG_ ZE_AFFINITY_";
  return std::ranges::any_of(split(starts, " "),
                             [&](const std::string& start) { return name.starts_with(start); });
}

std::optional<std::string> compare_program(const SavedLaunch& saved, const SavedLaunch& present,
                                           std::size_t index) {
  const PortableProgram& then = saved.programs[index];
  const PortableProgram& now = present.programs[index];
  if (const Words old_words = without_path(then.command), words = without_path(now.command);
      old_words != words) {
    return describe_programs(saved) + describe_first_difference(old_words, words);
  }
  if (present.ranks[index] != 0 && present.ranks[index] != saved.ranks[index]) {
    return fmt::format("{} (this one has {} ranks)", describe_programs(saved), present.ranks[index]);
  }
  const std::optional<Fingerprint>& old_file = saved.executables[index];
  const std::optional<Fingerprint>& file = present.executables[index];
  if (old_file && file && saved.relocation.apply(old_file->path) != file->path &&
      !(old_file->size == file->size && starts_alike(*old_file, file->path))) {
    return fmt::format("which runs '{}'", old_file->path);
  }
  if (std::error_code absent; then.directory != now.directory &&
                              !std::filesystem::equivalent(then.directory, now.directory, absent)) {
    return fmt::format("which runs in '{}'", then.directory);
  }
  if (const Environment variables = stated_variables_of(then); variables != stated_variables_of(now)) {
    std::string text = variables.empty() ? "whose flags set no variable" : "whose flags set";
    for (const auto& [name, value] : variables) {
      text += fmt::format(" {}={}", name, value);
    }
    return text;
  }
  return compare_array_tasks(then.environment, now.environment);
}

/// A file that has only grown is the same input.
std::optional<std::string> compare_input(const SavedLaunch& saved, const SavedLaunch& present) {
  const std::optional<Fingerprint>& then = saved.input_file;
  const std::optional<Fingerprint>& now = present.input_file;
  if (!then) {
    return now && saved.date != 0 ? std::optional("whose standard input is no file") : std::nullopt;
  }
  const bool is_same_path = now && !then->path.empty() && saved.relocation.apply(then->path) == now->path;
  if (now && (is_same_path || now->size == then->size) && starts_alike(*then, standard_input)) {
    return std::nullopt;
  }
  return then->path.empty() ? "which has another standard input"
         : is_same_path     ? fmt::format("whose standard input '{}' had other contents", then->path)
                            : fmt::format("whose standard input is '{}'", then->path);
}

}  // namespace

SavedLaunch describe_launch(std::vector<PortableProgram> programs, std::vector<std::uint32_t> ranks,
                            bool has_input) {
  SavedLaunch launch{.lineage = os::random_number(),
                     .programs = std::move(programs),
                     .ranks = std::move(ranks),
                     .date = present_date()};
  for (const PortableProgram& program : launch.programs) {
    std::string executable;
    try {
      executable = find_program(program.command.front(), program.directory, program.search_path,
                                program.launch_directory);
    } catch (const CommandError&) {
      // Only the ranks' hosts need have the program, and they say so if they do not.
    }
    launch.executables.push_back(take_fingerprint(executable));
    for (auto word = program.command.begin() + 1; word != program.command.end(); ++word) {
      const std::filesystem::path directory = program.directory;
      const auto file = take_fingerprint(directory / *word);
      if (const auto named = file ? file : take_fingerprint(directory / word->substr(word->find('=') + 1))) {
        launch.named_files.push_back(*named);
      }
    }
  }
  launch.input_file = has_input ? take_fingerprint(standard_input) : std::nullopt;
  return launch;
}

void add_checksums(SavedLaunch& launch) {
  for (std::optional<Fingerprint>& file : launch.executables) {
    if (file) {
      add_checksum(*file, file->path);
    }
  }
  for (Fingerprint& file : launch.named_files) {
    if (file.size <= largest_compared_argument) {
      add_checksum(file, file.path);
    }
  }
  if (launch.input_file) {
    add_checksum(*launch.input_file, standard_input);
  }
}

std::optional<std::string> find_difference(const SavedLaunch& saved, const SavedLaunch& present) {
  if (saved.programs.size() != present.programs.size()) {
    return describe_programs(saved);
  }
  for (std::size_t index = 0; index < saved.programs.size(); ++index) {
    if (auto difference = compare_program(saved, present, index)) {
      return difference;
    }
  }
  return compare_input(saved, present);
}

Words list_changed_variables(const SavedLaunch& saved, const SavedLaunch& present) {
  const Environment& then = saved.programs.front().environment;
  const Environment& now = present.programs.front().environment;
  Environment different;
  std::ranges::set_symmetric_difference(then, now, std::inserter(different, different.end()));
  Words names;
  for (const auto& [name, value] : different) {
    if (!is_of_session(name)) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> list_changed_files(const SavedLaunch& launch) {
  std::vector<Fingerprint> files = launch.named_files;
  for (const std::optional<Fingerprint>& file : launch.executables) {
    if (file) {
      files.push_back(*file);
    }
  }
  std::set<std::string> changed;
  for (const Fingerprint& file : files) {
    if (const std::string path = launch.relocation.apply(file.path); !is_unchanged(file, path)) {
      changed.insert(path);
    }
  }
  return {changed.begin(), changed.end()};
}

}  // namespace ductile::launcher
