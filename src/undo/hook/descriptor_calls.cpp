// The calls that change a file through a descriptor.

#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/fs.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "os/new_kernel_calls.hpp"
#include "undo/hook/descriptor_cache.hpp"
#include "undo/hook/generated_code.hpp"
#include "undo/hook/interception.hpp"
#include "undo/hook/recorder_link.hpp"

namespace ductile::undo::hook {
namespace {

constexpr std::memory_order relaxed = std::memory_order_relaxed;

/// Whether a shared mapping of a file may exist. If none does, the `mremap` calls of `realloc` need not ask
/// the recorder.
constinit std::atomic<bool> may_have_file_mapping = false;

/// One change of a file's contents.
class ContentChange {
 public:
  explicit ContentChange(int descriptor) : descriptor_(descriptor), info_(descriptor_info(descriptor)) {
    if (!is_of_file() || scope_.generation() == 0) {
      return;
    }
    if (info_.generation != scope_.generation()) {
      const Reply reply = scope_.ask({Request::Kind::write}, descriptor);
      error_ = reply.error;
      info_ = {error_ == 0 ? reply.generation : 0, info_.kind, reply.file};
      remember(descriptor, info_);
    }
    file_ = info_.tracked != 0 ? &scope_.table().at<TrackedFile>(info_.tracked) : nullptr;
    constexpr std::uint64_t one_more = TrackedFile::change_begun + TrackedFile::change_under_way;
    if (file_ != nullptr && (file_->activity.fetch_add(one_more) & TrackedFile::idle_bit) != 0) {
      ask(Request::Kind::resume, 0, 0);
    }
  }

  ContentChange(const ContentChange&) = delete;
  ContentChange& operator=(const ContentChange&) = delete;
  ~ContentChange() {
    if (file_ != nullptr) {
      file_->activity -= TrackedFile::change_under_way;
    }
  }

  bool is_of_file() const { return info_.kind != DescriptorInfo::not_a_file; }

  /// With a negative offset the bytes go to the descriptor's position.
  long write(const Call& call, long offset, std::uint64_t size, bool is_append = false) {
    if (file_ == nullptr || size == 0 || (file_->old_size == 0 && file_->is_reshaped != 0)) {
      return finish(call);
    }
    // Linux appends through a descriptor with O_APPEND whatever the offset is.
    if (is_append || info_.kind == DescriptorInfo::file_for_appending) {
      return offset < 0 ? append(call, size) : overwrite(call, to_the_end, size);
    }
    if (offset >= 0) {
      return overwrite(call, offset, size);
    }
    return write_at_position(call, size);
  }

  long overwrite(const Call& call, std::uint64_t offset, std::uint64_t size) {
    offset = std::min(offset, to_the_end);
    size = std::min(size, to_the_end);
    if (file_ != nullptr && size > 0 && (file_->is_reshaped == 0 || !is_saved(offset, size))) {
      ask(Request::Kind::write, offset, size);
    }
    return finish(call);
  }

  long resize(const Call& call, std::uint64_t size) {
    if (file_ != nullptr && size < to_the_end && (file_->is_reshaped == 0 || !is_saved(size, to_the_end))) {
      ask(Request::Kind::resize, size, 0);
    }
    return finish(call);
  }

  /// A mapping may be made writable at any later time, so all of it is saved now, and the change never ends.
  long map(const Call& call) {
    may_have_file_mapping = true;
    if (file_ != nullptr) {
      ask(Request::Kind::map_file, call.arguments[5], call.arguments[1]);
    }
    return finish(call);
  }

 private:
  [[gnu::noinline]] void ask(Request::Kind kind, std::uint64_t offset, std::uint64_t size) {
    error_ = scope_.ask({.kind = kind, .offset = offset, .size = size}, descriptor_).error;
  }

  bool is_saved(std::uint64_t offset, std::uint64_t size) const {
    const std::uint64_t end = std::min(offset + size, file_->old_size);
    for (std::uint64_t index = offset / granule; offset < end && index * granule < end; ++index) {
      const std::uint64_t word = file_->saved_granules + index / 64 * sizeof word;
      if (file_->saved_granules == 0 ||
          (scope_.table().at<std::atomic<std::uint64_t>>(word) >> index % 64 & 1) == 0) {
        return false;
      }
    }
    return true;
  }

  bool try_to_continue_run(std::uint64_t offset, std::uint64_t size) const {
    return file_->run_end.compare_exchange_strong(offset, offset + size);
  }

  bool is_report_wanted() const {
    return file_->appends_to_report.load(relaxed) > 0 && file_->appends_to_report-- > 0;
  }

  long write_at_position(const Call& call, std::uint64_t size) {
    AppendCursor spare{};
    AppendCursor* const own = cursor_of(descriptor_);
    AppendCursor& cursor = own != nullptr ? *own : spare;
    bool starts_run = false;
    const std::uint32_t seeks = scope_.table().seeks;
    std::uint64_t position = cursor.position.load(relaxed);
    std::uint32_t uses_left = cursor.uses_left.load(relaxed);
    if (uses_left > 0 && cursor.seeks.load(relaxed) == seeks && file_->is_reshaped == 0 &&
        try_to_continue_run(position, size)) {
      --uses_left;
    } else {
      cursor.uses_left.store(0, relaxed);
      position = system_call(SYS_lseek, descriptor_, 0, SEEK_CUR);
      if (file_->is_reshaped != 0) {
        return overwrite(call, position, size);
      }
      starts_run = !try_to_continue_run(position, size);
      uses_left = starts_run ? 0 : AppendCursor::most_uses;
    }
    if (starts_run) {
      ask(Request::Kind::write_at_position, position, size);
    } else {
      file_->appended += size;
    }
    const long result = finish(call);
    if (result > 0 && file_->is_reshaped == 0 && (is_report_wanted() || starts_run)) {
      report_run(call, position, result);
    }
    cursor.position.store(position + size, relaxed);
    cursor.seeks.store(seeks, relaxed);
    cursor.uses_left.store(result == static_cast<long>(size) ? uses_left : 0, relaxed);
    return result;
  }

  long append(const Call& call, std::uint64_t size) {
    if (file_->is_reshaped != 0) {
      return finish(call);
    }
    // The bytes are counted first, since the process may be killed as soon as they are in the file.
    file_->appended += size;
    const long result = finish(call);
    const std::uint64_t written = std::max(result, 0L);
    if (written < size) {
      file_->appended -= size - written;
    }
    const std::uint64_t start = system_call(SYS_lseek, descriptor_, 0, SEEK_CUR) - written;
    if (written > 0 && (!try_to_continue_run(start, written) || is_report_wanted())) {
      report_run(call, start, written);
    }
    return result;
  }

  [[gnu::noinline]] void report_run(const Call& call, std::uint64_t start, std::uint64_t size) const {
    const iovec part = call.number == SYS_write    ? iovec{call.pointer<char>(1), size}
                       : call.number == SYS_writev ? *call.pointer<const iovec>(1)
                                                   : iovec{};
    Request request{.kind = Request::Kind::appended, .offset = start, .size = size};
    for (std::uint32_t& count = request.head_size; count < NAME_MAX && count < size && count < part.iov_len;
         ++count) {
      request.names[0][count] = static_cast<const volatile char*>(part.iov_base)[count];
    }
    scope_.ask(request, descriptor_);
  }

  long finish(const Call& call) const { return error_ != 0 ? -error_ : scope_.carry_out(call); }

  ChangeScope scope_;
  int descriptor_;
  DescriptorInfo info_;
  /// Null if the file is not logged.
  TrackedFile* file_ = nullptr;
  int error_ = 0;
};

std::uint64_t total_size(const Call& call) {
  std::uint64_t size = 0;
  for (int index = 0; index < call.integer(2) && call.integer(2) <= IOV_MAX; ++index) {
    size += call.pointer<const iovec>(1)[index].iov_len;
  }
  return size;
}

long offset_behind(const Call& call, int index) {
  return call.arguments[index] != 0 ? *call.pointer<const long>(index) : -1;
}

/// A call that copies names the most bytes that it may move, which is often far more than its source has.
std::uint64_t bound_by_source(int source, long offset, std::uint64_t size) {
  struct stat status {};
  if (system_call(SYS_fstat, source, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return std::min(size, to_the_end);
  }
  const long start = offset >= 0 ? offset : system_call(SYS_lseek, source, 0, SEEK_CUR);
  return std::min<std::uint64_t>(size, std::max(status.st_size - start, 0L));
}

long allocate(ContentChange& change, const Call& call) {
  constexpr int shifts = FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE;
  const int mode = call.integer(1);
  if ((mode & ~FALLOC_FL_KEEP_SIZE) == 0) {
    return change.overwrite(call, to_the_end, 1);
  }
  return change.overwrite(call, call.arguments[2], (mode & shifts) != 0 ? to_the_end : call.arguments[3]);
}

std::optional<long> change_contents(const Call& call, int descriptor) {
  ContentChange change(descriptor);
  if (!change.is_of_file()) {
    return std::nullopt;
  }
  const std::array<long, 6>& arguments = call.arguments;
  switch (call.number) {
    case SYS_writev:
      return change.write(call, -1, total_size(call));
    case SYS_pwrite64:
      return change.write(call, arguments[3], arguments[2]);
    case SYS_pwritev:
      return change.write(call, arguments[3], total_size(call));
    case SYS_pwritev2:
      return change.write(call, arguments[3], total_size(call), (arguments[5] & RWF_APPEND) != 0);
    case SYS_sendfile:
      return change.write(call, -1, bound_by_source(call.integer(1), offset_behind(call, 2), arguments[3]));
    case SYS_splice:
    case SYS_copy_file_range:
      return change.write(call, offset_behind(call, 3),
                          bound_by_source(call.integer(0), offset_behind(call, 1), arguments[4]));
    case SYS_ftruncate:
      return change.resize(call, arguments[1]);
    case SYS_fallocate:
      return allocate(change, call);
    case SYS_ioctl:
      return change.overwrite(call, 0, to_the_end);
    default:
      return change.map(call);
  }
}

template <int descriptor_argument>
std::optional<long> change_contents_of(const Call& call) {
  return change_contents(call, call.integer(descriptor_argument));
}

std::optional<long> clone_contents(const Call& call) {
  const unsigned request = call.integer(1);
  return request == FICLONE || request == FICLONERANGE ? change_contents_of<0>(call) : std::nullopt;
}

/// For `mprotect`, and the part of `mmap` that it shares.
long set_rights(const Call& call, std::optional<long> logged_result = std::nullopt) {
  const long result = logged_result ? *logged_result : enter_kernel(call);
  if (!is_error(result) && (call.integer(2) & PROT_EXEC) != 0) {
    follow_new_code(call, result);
  }
  return result;
}

std::optional<long> protect(const Call& call) {
  return set_rights(call);
}

std::optional<long> map(const Call& call) {
  const bool is_shared_file = (call.integer(3) & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED;
  return set_rights(call, is_shared_file ? change_contents_of<4>(call) : std::nullopt);
}

std::optional<long> touch(const Call& call) {
  const ChangeScope scope;
  const bool is_open = system_call(SYS_fcntl, call.integer(0), F_GETFD) >= 0;
  const int error = is_open ? scope.ask({Request::Kind::touch}, call.integer(0)).error : 0;
  return error != 0 ? -error : scope.carry_out(call);
}

std::optional<long> seek(const Call& call) {
  const bool only_tells = call.arguments[1] == 0 && call.integer(2) == SEEK_CUR;
  if (only_tells || descriptor_info(call.integer(0)).kind != DescriptorInfo::file) {
    return std::nullopt;
  }
  const ChangeScope scope;
  const long result = enter_kernel(call);
  if (scope.generation() != 0) {
    ++scope.table().seeks;
  }
  return result;
}

/// The program cannot store into the new pages before the call has returned.
std::optional<long> remap(const Call& call) {
  if (!may_have_file_mapping || call.arguments[2] <= call.arguments[1]) {
    return std::nullopt;
  }
  const ChangeScope scope;
  const long address = enter_kernel(call);
  if (!is_error(address)) {
    scope.ask({.kind = Request::Kind::map,
               .offset = static_cast<std::uint64_t>(address),
               .size = static_cast<std::uint64_t>(call.arguments[2])});
  }
  return address;
}

/// The kernel carries out what is put into such a queue, and the hook sees none of it.
std::optional<long> set_up_queue(const Call& call) {
  const long result = enter_kernel(call);
  if (!is_error(result)) {
    ChangeScope().ask({Request::Kind::set_up_queue});
  }
  return result;
}

std::optional<long> close_one(const Call& call) {
  forget_descriptor(call.integer(0));
  return std::nullopt;
}

std::optional<long> close_several(const Call& call) {
  forget_range(call.integer(0), call.integer(1));
  return std::nullopt;
}

std::optional<long> duplicate(const Call& call) {
  const long result = enter_kernel(call);
  forget_descriptor(result);
  return result;
}

/// O_APPEND may change, also for the descriptor's copies.
std::optional<long> control(const Call& call) {
  if (call.integer(1) == F_SETFL) {
    forget_range(0, UINT_MAX);
  }
  return std::nullopt;
}

struct DescriptorCall {
  long number;
  std::optional<long> (*intercept)(const Call&);
  /// False if the log lacks nothing when the hook misses the call.
  bool may_change_file = true;
};

constexpr DescriptorCall descriptor_calls[] = {
    {SYS_write, intercept_write},
    {SYS_writev, change_contents_of<0>},
    {SYS_pwrite64, change_contents_of<0>},
    {SYS_pwritev, change_contents_of<0>},
    {SYS_pwritev2, change_contents_of<0>},
    {SYS_sendfile, change_contents_of<0>},
    {SYS_ftruncate, change_contents_of<0>},
    {SYS_fallocate, change_contents_of<0>},
    {SYS_splice, change_contents_of<2>},
    {SYS_copy_file_range, change_contents_of<2>},
    {SYS_ioctl, clone_contents},
    {SYS_mmap, map},
    {SYS_mremap, remap},
    {SYS_mprotect, protect, false},
    {SYS_pkey_mprotect, protect, false},
    {SYS_io_setup, set_up_queue},
    {os::new_call::io_uring_setup, set_up_queue},
    {SYS_lseek, seek},
    {SYS_fchmod, touch},
    {SYS_fchown, touch},
    {SYS_fsetxattr, touch},
    {SYS_fremovexattr, touch},
    {SYS_utimensat, touch},
    {SYS_close, close_one},
    {os::new_call::close_range, close_several},
#if defined(SYS_dup2)
    {SYS_dup2, duplicate},
#endif
    {SYS_dup3, duplicate},
    {SYS_fcntl, control},
};
constexpr CallIndex descriptor_call_index(descriptor_calls);

}  // namespace

// The processor mispredicts each return that follows a system call, so this makes no further calls around it.
[[gnu::flatten]] std::optional<long> intercept_write(const Call& call) {
  ContentChange change(call.integer(0));
  return change.is_of_file() ? std::optional(change.write(call, -1, call.arguments[2])) : std::nullopt;
}

std::optional<long> intercept_by_descriptor(const Call& call) {
  const DescriptorCall* known = descriptor_call_index.find(call.number);
  return known != nullptr ? known->intercept(call) : std::nullopt;
}

bool may_change_file(long number) {
  const DescriptorCall* known = descriptor_call_index.find(number);
  return changes_by_path(number) || (known != nullptr && known->may_change_file);
}

bool is_file_call(long number) {
  return takes_path(number) || descriptor_call_index.find(number) != nullptr || number == SYS_fstat;
}

void log_shared_mappings() {
  may_have_file_mapping = ChangeScope().ask({Request::Kind::map}).file != 0;
}

}  // namespace ductile::undo::hook
