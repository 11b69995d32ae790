#include "launcher/report/job_log.hpp"

#include "base/error_of.hpp"

namespace ductile::launcher {

void JobLog::tell_user(const std::string& text) {
  end_progress();
  output_.report(text);
}

void JobLog::record(const control::Record& event) {
  if (const auto error = error_of([&] { events_.write(job_name_, event); })) {
    output_.report(fmt::format("{}; later events are lost", error->what()));
  }
}

void JobLog::show_progress(std::string activity) {
  progress_.emplace(std::move(activity));
  update_progress();
}

void JobLog::update_progress() {
  if (progress_) {
    progress_->update({});
    progress_timer_.start(Progress::interval);
  }
}

}  // namespace ductile::launcher
