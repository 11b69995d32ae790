#include "undo/record/recorder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "base/ids.hpp"
#include "image/checksum.hpp"
#include "os/local_socket.hpp"
#include "os/random.hpp"
#include "os/this_process.hpp"
#include "undo/log/file_access.hpp"
#include "undo/log/log_segments.hpp"
#include "undo/record/unseen_programs.hpp"

namespace ductile::undo {
namespace {

/// When the table is full, files share these two slots. With the first, a hook asks before each write.
constexpr std::uint32_t slot_for_any_file = round_up(sizeof(HookTable), cache_line);
constexpr std::uint32_t slot_for_empty_file = slot_for_any_file + cache_line;

/// While a file is overwritten in order, each saved extent is as long as all before it, up to this size.
constexpr Bytes longest_extent = 32 * mebibyte;

/// In one segment, a file may have half of what is left of this read for witnesses, or else the least.
constexpr Bytes most_for_witnesses = 128 * mebibyte;
constexpr Bytes least_for_witnesses = mebibyte;

/// A path to the open file itself, which may have lost its name, or be closed to readers by that name.
std::string path_through(const os::Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace

Recorder::Recorder(HookTable& table, Recording recording, std::int64_t segment_date)
    : table_(table),
      recording_(std::move(recording)),
      segment_date_(segment_date),
      directory_(OpenFile(recording_.directory, O_PATH).status()),
      name_(fmt::format("{}-{:016x}", os::host_name(), os::random_number())),
      volumes_(directory_.device),
      table_used_(slot_for_empty_file + cache_line),
      idle_watch_([this](const IdleRecord& record, bool must_be_durable) {
        log_->add(record);
        needs_sync_ = needs_sync_ || must_be_durable;
      }) {
  table_.announced_changes = 0;
  new (&table_.at<TrackedFile>(slot_for_any_file)) TrackedFile{.old_size = to_the_end, .is_reshaped = 1};
  new (&table_.at<TrackedFile>(slot_for_empty_file)) TrackedFile{.is_reshaped = 1};
}

PathState Recorder::describe(const std::string& path, const std::optional<FileStatus>& status) {
  if (status) {
    const Volume& volume = volumes_.of(status->device, path);
    return {
        path, volume.is_local, status->mode, {volume.top, status->stamp.inode, status->birth}, status->stamp};
  }
  return {path, volumes_.around(path).is_local};
}

bool Recorder::is_own(const std::string& path) const {
  const std::optional<std::string> rest = path_below(path, recording_.directory);
  return (rest && rest->starts_with("/temporary-checkpoint-")) ||
         path_below(path, parent_of(recording_.segment));
}

void Recorder::add(const Record& record, std::span<const std::byte> payload) {
  if (!log_) {
    log_.emplace(fmt::format("{}/{}{}", recording_.segment, name_, log_extension),
                 OpeningRecord{.host = os::host_name(),
                               .root = recording_.relocation.root,
                               .directory_identity = directory_.identity()});
  }
  log_->add(record, payload);
  needs_sequence_number_ = true;
}

void Recorder::assign_slot(File& file) {
  const Bytes bits = divide_rounding_up(file.old_size, 64 * granule) * sizeof(std::uint64_t);
  const Bytes size = sizeof(TrackedFile) + bits;
  file.has_own_slot = size <= HookTable::size - table_used_;
  if (!file.has_own_slot) {
    file.slot = file.old_size == 0 ? slot_for_empty_file : slot_for_any_file;
    return;
  }
  file.slot = static_cast<std::uint32_t>(std::exchange(table_used_, table_used_ + size));
  std::memset(&table_.at<std::byte>(file.slot), 0, size);
  new (&slot_of(file)) TrackedFile{.old_size = file.old_size,
                                   .saved_granules = file.slot + sizeof(TrackedFile),
                                   .run_end = file.old_size,
                                   .appends_to_report = 1};
  file.appends.emplace(file.number, slot_of(file), *log_);
}

std::optional<std::string> Recorder::find_name(const Target& target, const FileId& id) const {
  // NFS only renames a file that is removed while it is open.
  const bool is_removed = target.path.substr(target.path.rfind('/')).starts_with("/.nfs");
  if (const auto named = is_removed ? std::nullopt : examine(target.path);
      named && named->is_same_file(target.status)) {
    return target.path;
  }
  // A return to this segment's checkpoint must take back what happens to a file that an earlier segment
  // keeps.
  const std::vector<std::string> links =
      kept_.contains(id) ? std::vector<std::string>()
                         : LogSegments(parent_of(recording_.segment)).find_kept_links(target.status);
  return links.empty() ? std::nullopt : std::optional(links.back());
}

Recorder::File* Recorder::track(const Target& target) {
  const FileStatus& status = target.status;
  if (status.links == 0 || is_own(target.path) || volumes_.of(status.device, target.path).is_virtual) {
    return nullptr;
  }
  PathState found = describe(target.path, status);
  const auto [known, is_new] = files_.try_emplace(found.id);
  File& file = known->second;
  if (is_new) {
    const std::optional<std::string> name = find_name(target, found.id);
    found.path = name.value_or(found.path);
    add(FileRecord{found, name.has_value()});
    // An empty file whose name is logged needs no sync, since the NameRecord takes back whatever is written
    // to it.
    needs_sync_ = needs_sync_ || status.stamp.size > 0 || !names_.contains(target.path);
    file.number = narrow<std::uint32_t>(files_.size() - 1);
    file.path = found.path;
    file.old_size = status.stamp.size;
    file.is_young =
        recording_.has_several_hosts && status.device == directory_.device && status.birth > segment_date_;
    file.is_reused = status.stamp.size > 0 && !file.is_young;
    assign_slot(file);
    add_news(file);
  }
  idle_watch_.before_change(target.path, status, file.has_own_slot ? &slot_of(file) : nullptr);
  return &file;
}

std::uint32_t Recorder::before_change(const Target& target, const Request& request,
                                      const os::Descriptor& socket) {
  using Kind = Request::Kind;
  if (request.kind == Kind::touch && target.status.links == 0) {
    linked_.insert(describe(target.path, target.status).id);
  }
  File* file = track(target);
  if (file == nullptr) {
    return 0;
  }
  const Range range{request.offset, request.offset + request.size};
  const bool is_at_end = range.start == target.status.stamp.size && range.start >= file->old_size;
  if (request.kind == Kind::write && request.size == 0) {
    note_first_write(*file, os::peer_pid(socket));
  } else if (request.kind == Kind::write_at_position && is_at_end) {
    slot_of(*file).appended += range.size();
    if (file->appends) {
      file->appends->start_run({range});
    }
  } else if (request.kind == Kind::write || request.kind == Kind::write_at_position) {
    before_overwriting(*file, target, range);
  } else if (request.kind == Kind::resize && !is_at_end) {
    before_overwriting(*file, target, {range.start, to_the_end});
  } else if (request.kind == Kind::appended && file->appends) {
    file->appends->note_append(
        {range, {request.names[0].data(), std::min<std::size_t>(request.head_size, NAME_MAX)}});
  } else if (request.kind == Kind::map_file) {
    before_mapping(target, range);
  } else if (request.kind == Kind::touch) {
    save_attributes(*file, target);
  }
  return file->slot;
}

void Recorder::add_news(const std::string& path, WrittenFile::Use use, bool is_reused) {
  if (!is_own(path)) {
    news_.push_back({path, volumes_.around(path).is_local ? os::host_name() : "", use, is_reused});
  }
}

void Recorder::add_news(const File& file) {
  const bool is_reshaped = file.has_own_slot && slot_of(file).is_reshaped != 0;
  add_news(file.path, is_reshaped ? WrittenFile::Use::reshaped : WrittenFile::Use::appended, file.is_reused);
}

void Recorder::note_first_write(File& file, pid_t writer) {
  if (!file.is_reused) {
    file.is_reused = file.first_writer == writer;
    file.first_writer = file.first_writer != 0 ? file.first_writer : writer;
    if (file.is_reused) {
      add_news(file);
    }
  }
}

void Recorder::before_mapping(const Target& target, Range range) {
  if (File* file = track(target)) {
    // A write through the mapping may come at any time, so the change never ends.
    slot_of(*file).activity += std::exchange(file->is_mapped, true) ? 0 : TrackedFile::change_under_way;
    before_overwriting(*file, target, range);
  }
}

void Recorder::save_attributes(File& file, const Target& target) {
  if (!std::exchange(file.are_attributes_saved, true)) {
    // What is appended under a second name could not be told from another writer's.
    slot_of(file).is_reshaped = 1;
    add(AttributeRecord{file.number, read_attributes(path_through(target.file))});
    needs_sync_ = needs_sync_ || !names_.contains(target.path);
  }
}

void Recorder::before_overwriting(File& file, const Target& target, Range range) {
  if (slot_of(file).is_reshaped.exchange(1) == 0) {
    add_news(file);
  }
  save(file, target, range);
  if (range.start < file.old_size && !file.is_young && !std::exchange(file.has_witnesses, true)) {
    take_witnesses(file, target);
  }
}

void Recorder::save(File& file, const Target& target, Range range) {
  range = {range.start / granule * granule, range.start < file.old_size ? round_up(range.end, granule) : 0};
  std::vector<Range> gaps = file.saved.gaps_in({range.start, std::min(range.end, file.old_size)});
  if (gaps.empty()) {
    return;
  }
  needs_sync_ = true;
  if (file.is_young) {
    gaps = {{0, file.old_size}};
    add(RangeRecord{file.number, gaps.front(), RangeRecord::Kind::unsaved});
  } else {
    const std::uint64_t start = gaps.back().start;
    const std::uint64_t ahead = start + std::min(file.saved.length_before(start), longest_extent);
    gaps = file.saved.gaps_in({range.start, std::min(std::max(range.end, ahead), file.old_size)});
    const OpenFile source = open_job_file(path_through(target.file), target.path);
    for (const Range gap : gaps) {
      save_bytes(file, source, gap);
    }
  }
  for (const Range gap : gaps) {
    file.saved.add(gap);
    unpublished_.emplace_back(&file, gap);
  }
}

void Recorder::take_witnesses(const File& file, const Target& target) {
  if (file.saved.gaps_in({0, file.old_size}).empty()) {
    return;
  }
  const Bytes allowed =
      std::max((most_for_witnesses - std::min(witnessed_, most_for_witnesses)) / 2, least_for_witnesses);
  const Bytes stride = divide_rounding_up(file.old_size, allowed / granule * granule) * granule;
  const OpenFile source = open_job_file(path_through(target.file), target.path);
  WitnessRecord record{file.number};
  std::vector<std::byte> bytes;
  // Each host and each segment takes other samples of a long file.
  for (Bytes start = os::random_number() % (stride / granule) * granule; start < file.old_size;
       start += stride) {
    for (const Range part : file.saved.gaps_in({start, std::min(start + granule, file.old_size)})) {
      bytes.resize(part.size());
      witnessed_ += source.read(part.start, bytes);
      record.parts.push_back({part, image::checksum(bytes)});
    }
  }
  add(record);
  needs_sync_ = true;
}

void Recorder::save_bytes(const File& file, const OpenFile& source, Range range) {
  std::vector<std::byte> bytes;
  while (range.start < range.end) {
    const off_t data = ::lseek(source.get(), static_cast<off_t>(range.start), SEEK_DATA);
    const std::uint64_t hole_end = data >= 0 ? data : errno == ENXIO ? range.end : range.start;
    RangeRecord record{file.number, {range.start, std::min(hole_end, range.end)}, RangeRecord::Kind::zeros};
    bytes.resize(hole_end > range.start ? 0 : std::min(range.size(), mebibyte));
    if (!bytes.empty()) {
      source.read(range.start, bytes);
      record = {file.number,
                {range.start, range.start + bytes.size()},
                RangeRecord::Kind::bytes,
                image::checksum(bytes)};
    }
    add(record, bytes);
    range.start = record.range.end;
  }
}

void Recorder::publish(const File& file, Range range) {
  for (std::uint64_t index = range.start / granule; file.has_own_slot && index * granule < range.end;
       ++index) {
    const std::uint64_t word = slot_of(file).saved_granules + index / 64 * sizeof word;
    table_.at<std::atomic<std::uint64_t>>(word) |= std::uint64_t{1} << index % 64;
  }
}

void Recorder::before_name_change(const std::string& path) {
  const bool is_logged = names_.contains(path);
  displaced_.insert(path);
  before_creation(path);
  if (const PathState found = is_logged ? describe(path, examine(path)) : PathState();
      may_be_foreign(found)) {
    log_name(found);
  }
  add_news(path, WrittenFile::Use::removed, false);
}

/// Something else may have put a file there since the name was logged, which must not get lost either.
bool Recorder::may_be_foreign(const PathState& found) const {
  // To keep each large file that another host's ranks have made could fill the disk.
  const Bytes largest = recording_.has_several_hosts ? mebibyte : to_the_end;
  return S_ISREG(found.mode) && found.stamp.size > 0 && found.stamp.size <= largest &&
         !files_.contains(found.id) && !kept_.contains(found.id) && !linked_.contains(found.id);
}

void Recorder::before_creation(const std::string& path) {
  if (!is_own(path)) {
    idle_watch_.before_name_change(path);
    if (names_.insert(path).second) {
      log_name(describe(path, examine(path)));
    }
  }
}

void Recorder::log_name(const PathState& found) {
  const std::string& path = found.path;
  NameRecord record{found};
  std::error_code gone;
  if (S_ISLNK(record.found.mode)) {
    record.target = std::filesystem::read_symlink(path, gone);
  } else if (S_ISDIR(record.found.mode)) {
    error_of([&] { record.attributes = read_attributes(path); });
  } else if (S_ISREG(record.found.mode)) {
    record.target = fmt::format("{}-{}.{}", name_, kept_.size(), record.found.stamp.inode);
    record.is_copy = ::link(path.c_str(), (recording_.segment + '/' + record.target).c_str()) != 0;
    record.target += record.is_copy ? ".copy" : "";
    const std::string kept = recording_.segment + '/' + record.target;
    const auto error = record.is_copy ? error_of([&] { copy_durably(path, kept); }) : std::nullopt;
    // If another host's rank has removed the file meanwhile, that host has logged it first.
    if (error && examine(path)) {
      throw Error(*error);
    }
    has_kept_file_ = true;
    kept_.emplace(record.found.id, kept);
  }
  add(record);
  needs_sync_ = true;
}

void Recorder::before_move_of_contents(const std::string& directory, const std::string& target) {
  namespace fs = std::filesystem;
  if (!S_ISDIR(examine(directory).value_or(FileStatus()).mode)) {
    return;
  }
  std::error_code error;
  for (fs::recursive_directory_iterator entry(directory, error); entry != end(entry);
       entry.increment(error)) {
    before_name_change(entry->path());
    before_name_change(target + *path_below(entry->path().native(), directory));
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorClass::other, "cannot read the directory '{}': {}", directory, error.message());
  }
}

void Recorder::before_rename(const std::string& source, const std::string& target) {
  before_name_change(source);
  before_name_change(target);
  add_news(target, WrittenFile::Use::reshaped, examine(target).has_value());
  before_move_of_contents(source, target);
  // The rename may exchange the two paths.
  before_move_of_contents(target, source);
}

std::optional<std::string> Recorder::examine_new_program(const Target& program) {
  return programs_.insert(program.path).second
             ? find_obstacle_to_hook(program.path, path_through(program.file))
             : std::nullopt;
}

void Recorder::add_unseen_program(const UnseenProgram& program) {
  add(program);
  needs_sync_ = true;
}

void Recorder::commit(FunctionRef<std::uint64_t()> take_sequence_number) {
  // The sequence number is taken after the old bytes were read. If those held another host's change, that
  // change has a lower number.
  if (std::exchange(needs_sequence_number_, false)) {
    log_->add(SequenceNumber{take_sequence_number()});
  }
  if (std::exchange(has_kept_file_, false)) {
    make_durable(recording_.segment);
  }
  if (std::exchange(needs_sync_, false)) {
    log_->sync();
  }
  for (const auto& [file, range] : std::exchange(unpublished_, {})) {
    publish(*file, range);
  }
  idle_watch_.publish();
}

void Recorder::seal() {
  if (!log_) {
    return;
  }
  Seal seal{.summaries = std::vector<AppendSummary>(files_.size()), .displaced = displaced_};
  const auto stamp = [&](const std::string& path) {
    if (const std::optional<Stamp> left = idle_watch_.find_final_stamp(path)) {
      seal.stamps[path] = *left;
    }
  };
  for (auto& [id, file] : files_) {
    seal.summaries[file.number] =
        file.appends ? file.appends->summarize(file.path) : AppendSummary{.is_reshaped = true};
    stamp(file.path);
  }
  std::ranges::for_each(names_, stamp);
  log_->add(seal);
  log_->sync();
}

void Recorder::look_for_idle_files() {
  if (table_.announced_changes == 0 && idle_watch_.look_for_idle_files()) {
    log_runs();
    log_->flush();
  }
}

void Recorder::log_runs() {
  for (auto& [id, file] : files_) {
    if (file.appends) {
      file.appends->log_progress();
    }
  }
}

void Recorder::touch() {
  log_runs();
  if (log_) {
    log_->sync();
    log_->touch();
  }
}

void Recorder::discard() const {
  if (log_) {
    log_->discard();
  }
  for (const auto& [id, kept] : kept_) {
    ::unlink(kept.c_str());
  }
}

}  // namespace ductile::undo
