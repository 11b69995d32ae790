#include "launcher/agent/staging_plan.hpp"

#include "image/page_scan.hpp"
#include "launcher/common/format.hpp"
#include "launcher/process/host_memory.hpp"
#include "launcher/process/process_table.hpp"

namespace ductile::launcher {
namespace {

Bytes read_size(pid_t process, std::string_view label) {
  return read_status_number(process, label) * kibibyte;
}

/// Nothing if the kernel cannot tell.
std::optional<Bytes> count_written_bytes(pid_t process) {
  const os::Descriptor page_map(
      ::open(fmt::format("/proc/{}/pagemap", process).c_str(), O_RDONLY | O_CLOEXEC));
  Bytes size = 0;
  const auto add = [&](std::uint64_t start, std::uint64_t end) { size += end - start; };
  return image::scan_written_pages(page_map.get(), 0, image::end_of_addresses, image::ScanEffect::none, add)
             ? std::optional(size)
             : std::nullopt;
}

/// What a checkpoint needs besides the staged pages: buffers, and two entries in tables for each page.
Bytes estimate_overhead(const std::vector<pid_t>& processes) {
  Bytes overhead = 3 * mebibyte;
  for (const pid_t process : processes) {
    const Bytes size =
        read_size(process, "RssAnon:") + read_size(process, "RssShmem:") + read_size(process, "VmSwap:");
    overhead += mebibyte + image::block_span + size / 100;
  }
  return overhead;
}

/// What is left of the spare memory once a checkpoint has its overhead.
Bytes find_memory_for_staging(const std::vector<pid_t>& processes) {
  const Bytes spare = spare_memory();
  const Bytes overhead = estimate_overhead(processes);
  if (spare + spare_swap() < overhead) {
    fail(ErrorClass::no_mem, "it needs {} of memory, and the job has only {} to spare", as_size(overhead),
         as_size(spare));
  }
  return spare - std::min(spare, overhead);
}

}  // namespace

StagingPlan::StagingPlan(CaptureBase base, const std::vector<pid_t>& processes) : base_(std::move(base)) {
  Bytes spare = find_memory_for_staging(processes);
  previous_ = std::make_shared<image::PreviousPages>(base_.previous_images);
  std::map<pid_t, Bytes> sizes;
  Bytes total = 1;
  for (const pid_t process : processes) {
    const Bytes resident = read_size(process, "VmRSS:");
    const Bytes own = read_size(process, "RssAnon:");
    const Bytes untouched = std::max(read_size(process, "VmData:"), own) - own;
    const Bytes to_peak = std::max(read_size(process, "VmHWM:"), resident) - resident;
    // Some programs map far more than they ever touch.
    spare -= std::min(spare, std::max(to_peak, std::min(untouched, 4 * own + 256 * mebibyte)));
    total += sizes[process] = resident + read_size(process, "VmSwap:");
  }
  budget_ = std::min(spare / 2, base_.most_memory);
  const Bytes shared = std::min(budget_, 2 * total);
  unshared_ = budget_ - shared;
  for (const auto& [process, size] : sizes) {
    add(process, static_cast<Bytes>(static_cast<double>(shared) * static_cast<double>(size) /
                                    static_cast<double>(total)));
  }
}

void StagingPlan::add(pid_t process, Bytes share) {
  const image::StagingFile& file = *(files_[process] = std::make_shared<image::StagingFile>());
  file.header().most_ahead = static_cast<std::uint32_t>(std::min<Bytes>(share / image::page, UINT32_MAX / 2));
  file.header().previous_blocks = previous_->file().get();
}

Bytes StagingPlan::reserve(const std::map<pid_t, Bytes>& last_sizes) const {
  Bytes total = 0;
  for (const auto& [process, file] : files_) {
    const Bytes own = read_size(process, "RssAnon:");
    const auto last = last_sizes.find(process);
    const Bytes likely = count_written_bytes(process).value_or(
        last != last_sizes.end() ? last->second + last->second / 4 : own);
    total += std::min(likely, own);
    file->reserve(std::min({likely, own, file->header().most_ahead * image::page}));
  }
  return total;
}

const std::shared_ptr<image::StagingFile>& StagingPlan::file_of(pid_t process) {
  if (!files_.contains(process)) {
    add(process, unshared_ / 2);
    unshared_ -= unshared_ / 2;
  }
  return files_.at(process);
}

std::map<pid_t, Bytes> StagingPlan::list_sizes() const {
  std::map<pid_t, Bytes> sizes;
  for (const auto& [process, file] : files_) {
    sizes[process] = file->produced();
  }
  return sizes;
}

}  // namespace ductile::launcher
