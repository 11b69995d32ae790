#include "image/capture_context.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/checked.hpp"
#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"
#include "os/system_error.hpp"

namespace ductile::image {

CaptureContext::BumpAllocator::BumpAllocator(CaptureContext& context, Bytes size, int sharing)
    : context_(context), size_(size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    os::fail_with_errno("reserve memory for a checkpoint");
  }
  start_ = static_cast<std::byte*>(start);
}

CaptureContext::BumpAllocator::~BumpAllocator() {
  ::munmap(start_, size_);
}

void* CaptureContext::BumpAllocator::do_allocate(std::size_t size, std::size_t alignment) {
  const Bytes offset = round_up(used_, alignment);
  if (offset + size > size_) {
    context_.fail("it has too much memory or too many files to list in {} MiB", size_ / mebibyte);
  }
  used_ = offset + size;
  return start_ + offset;
}

// The scratch memory is a shared mapping because Linux never merges those with their neighbours. So the list
// of mappings shows it at its own address, and it can be left out of the image.
CaptureContext::CaptureContext()
    : saved_memory_(*this, 64 * mebibyte, MAP_PRIVATE), scratch_memory_(*this, 256 * mebibyte, MAP_SHARED) {}

std::string_view CaptureContext::copy_string(std::string_view text) {
  auto* copy = static_cast<char*>(saved_memory_.allocate(text.size() + 1, 1));
  *std::copy(text.begin(), text.end(), copy) = '\0';
  return {copy, text.size()};
}

bool CaptureContext::try_run(FunctionRef<void()> work) {
  error_[0] = '\0';
  is_error_transient_ = false;
  descriptor_count_ = 0;
  // A restored process has neither the descriptors nor the mapping of the work that has saved it.
  mapped_ = {};
  if (setjmp(escape_) == 0) {
    work();
  }
  while (descriptor_count_ > 0) {
    close(descriptors_[0]);
  }
  if (!mapped_.empty()) {
    ::munmap(const_cast<std::byte*>(mapped_.data()), mapped_.size());
    mapped_ = {};
  }
  return error_[0] == '\0';
}

void CaptureContext::run_then(FunctionRef<void()> work, FunctionRef<void()> clean_up) {
  std::jmp_buf outer;
  std::memcpy(outer, escape_, sizeof outer);
  if (setjmp(escape_) == 0) {
    work();
  }
  std::memcpy(escape_, outer, sizeof outer);
  clean_up();
  if (error_[0] != '\0') {
    std::longjmp(escape_, 1);
  }
}

void CaptureContext::fail_with(fmt::string_view format, fmt::format_args arguments) {
  *fmt::vformat_to_n(error_.data(), error_.size() - 1, format, arguments).out = '\0';
  std::longjmp(escape_, 1);
}

long CaptureContext::check(long result, std::string_view action, std::string_view subject) {
  if (result < 0) {
    const os::ErrorText cause(errno,
                              action == "start a thread" ? os::Attempted::new_task : os::Attempted::other);
    fail("cannot {}{}{}: {}", action, subject.empty() ? "" : " ", subject, cause.view());
  }
  return result;
}

int CaptureContext::adopt(int descriptor) {
  if (descriptor >= 0) {
    descriptors_[descriptor_count_++] = descriptor;
  }
  return descriptor;
}

int CaptureContext::open(const char* path) {
  return static_cast<int>(check(adopt(::open(path, O_RDONLY | O_CLOEXEC)), "open", path));
}

void CaptureContext::close(int descriptor) {
  ::close(descriptor);
  int* place = std::find(descriptors_.begin(), descriptors_.end(), descriptor);
  *place = descriptors_[--descriptor_count_];
}

std::span<const std::byte> CaptureContext::map_for_now(int descriptor) {
  const Bytes size = check(::lseek(descriptor, 0, SEEK_END), "measure a file");
  if (size > 0) {
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
    check(start != MAP_FAILED ? 0 : -1, "map a file");
    mapped_ = {static_cast<const std::byte*>(start), size};
  }
  return mapped_;
}

bool CaptureContext::read_lines(const char* path, FunctionRef<void(std::string_view)> take) {
  const int file = adopt(::open(path, O_RDONLY | O_CLOEXEC));
  if (file < 0) {
    return false;
  }
  std::array<char, 20 * kibibyte> buffer;
  Bytes held = 0;
  while (const Bytes size = check(::read(file, buffer.data() + held, buffer.size() - held), "read", path)) {
    std::string_view rest(buffer.data(), held + size);
    for (Bytes end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
      take(rest.substr(0, end));
    }
    held = rest.size();
    std::memmove(buffer.data(), rest.data(), held);
  }
  close(file);
  return true;
}

std::string_view CaptureContext::read_file(const char* path) {
  const int file = adopt(::open(path, O_RDONLY | O_CLOEXEC));
  if (file < 0) {
    return {};
  }
  CaptureVector<char> text(&scratch_memory_);
  std::array<char, 4 * kibibyte> buffer;
  for (ssize_t size = 0; (size = ::read(file, buffer.data(), buffer.size())) > 0;) {
    text.insert(text.end(), buffer.begin(), buffer.begin() + size);
  }
  close(file);
  return copy_string({text.data(), text.size()});
}

CaptureVector<int> CaptureContext::list_numbers(const char* path) {
  const int directory = open(path);
  CaptureVector<int> numbers(&scratch_memory_);
  alignas(dirent64) std::array<char, 4 * kibibyte> buffer;
  while (const Bytes size = check(read_directory(directory, buffer.data(), buffer.size()), "list", path)) {
    for (Bytes at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      if (entry->d_name[0] != '.') {
        numbers.push_back(static_cast<int>(TextScanner(entry->d_name).number()));
      }
      at += entry->d_reclen;
    }
  }
  close(directory);
  return numbers;
}

}  // namespace ductile::image
