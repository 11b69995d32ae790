#include "image/workshop.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/checked.hpp"
#include "image/words.hpp"
#include "os/system_error.hpp"

namespace ductile::image {

Workshop::Arena::Arena(Workshop& workshop, Bytes size, int sharing) : workshop_(workshop), size_(size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    os::fail_with_errno("reserve memory for a checkpoint");
  }
  start_ = static_cast<std::byte*>(start);
}

Workshop::Arena::~Arena() {
  ::munmap(start_, size_);
}

void* Workshop::Arena::do_allocate(std::size_t size, std::size_t alignment) {
  const Bytes offset = round_up(used_, alignment);
  if (offset + size > size_) {
    workshop_.give_up("it has too much memory or too many files to list in {} MiB", size_ / mebibyte);
  }
  used_ = offset + size;
  return start_ + offset;
}

// Linux never merges a shared mapping with its neighbours, so the passing one can be told by its address.
Workshop::Workshop()
    : lasting_(*this, 64 * mebibyte, MAP_PRIVATE), passing_(*this, 256 * mebibyte, MAP_SHARED) {}

std::string_view Workshop::keep(std::string_view text) {
  auto* copy = static_cast<char*>(lasting_.allocate(text.size() + 1, 1));
  *std::copy(text.begin(), text.end(), copy) = '\0';
  return {copy, text.size()};
}

bool Workshop::attempt(FunctionRef<void()> work) {
  trouble_[0] = '\0';
  may_trouble_pass_ = false;
  descriptor_count_ = 0;
  if (setjmp(escape_) == 0) {
    work();
  }
  while (descriptor_count_ > 0) {
    close(descriptors_[0]);
  }
  return trouble_[0] == '\0';
}

void Workshop::give_up_with(fmt::string_view format, fmt::format_args arguments) {
  *fmt::vformat_to_n(trouble_.data(), trouble_.size() - 1, format, arguments).out = '\0';
  std::longjmp(escape_, 1);
}

long Workshop::check(long result, std::string_view action, std::string_view subject) {
  if (result < 0) {
    const os::ErrorText cause(errno,
                              action == "start a thread" ? os::Attempted::new_task : os::Attempted::other);
    give_up("cannot {}{}{}: {}", action, subject.empty() ? "" : " ", subject, cause.view());
  }
  return result;
}

int Workshop::adopt(int descriptor) {
  if (descriptor >= 0) {
    descriptors_[descriptor_count_++] = descriptor;
  }
  return descriptor;
}

int Workshop::open(const char* path) {
  return static_cast<int>(check(adopt(::open(path, O_RDONLY | O_CLOEXEC)), "open", path));
}

void Workshop::close(int descriptor) {
  ::close(descriptor);
  int* place = std::find(descriptors_.begin(), descriptors_.end(), descriptor);
  *place = descriptors_[--descriptor_count_];
}

bool Workshop::read_lines(const char* path, FunctionRef<void(std::string_view)> take) {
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

std::string_view Workshop::read_file(const char* path) {
  const int file = adopt(::open(path, O_RDONLY | O_CLOEXEC));
  if (file < 0) {
    return {};
  }
  List<char> text(&passing_);
  std::array<char, 4 * kibibyte> buffer;
  for (ssize_t size = 0; (size = ::read(file, buffer.data(), buffer.size())) > 0;) {
    text.insert(text.end(), buffer.begin(), buffer.begin() + size);
  }
  close(file);
  return keep({text.data(), text.size()});
}

List<int> Workshop::list_numbers(const char* path) {
  const int directory = open(path);
  List<int> numbers(&passing_);
  alignas(dirent64) std::array<char, 4 * kibibyte> buffer;
  while (const Bytes size = check(::getdents64(directory, buffer.data(), buffer.size()), "list", path)) {
    for (Bytes at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      if (entry->d_name[0] != '.') {
        numbers.push_back(static_cast<int>(Words(entry->d_name).number()));
      }
      at += entry->d_reclen;
    }
  }
  close(directory);
  return numbers;
}

}  // namespace ductile::image
