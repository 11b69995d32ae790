#include "mpi/dynamic/service_names.hpp"

#include "base/error_of.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/inquiry/inquiry_request.hpp"
#include "mpi/lifecycle/lifecycle.hpp"

namespace ductile::mpi {
namespace {

using NameUse = control::UseDictionary::Use;

control::Reply use_names(NameUse use, std::string_view service, std::string_view port = {},
                         std::optional<JobNumber> job = {}) {
  the_lifecycle->require_in_use();
  const control::UseDictionary request{
      use, fmt::format("{}names", control::reserved_prefix), {{std::string(service), std::string(port)}}};
  return inquire({.question = request, .job = job});
}

std::optional<std::string> port_in(std::optional<JobNumber> job, std::string_view service) {
  const control::Entries found =
      std::get<control::Found>(use_names(NameUse::look_up, service, {}, job)).entries;
  return found.empty() ? std::nullopt : std::optional(found.front().second);
}

std::vector<JobNumber> list_jobs() {
  return std::get<control::JobList>(inquire({.question = control::ListJobs{}})).jobs;
}

}  // namespace

void publish_name(std::string_view service_name, const Info* /*info*/, std::string_view port_name) {
  if (port_name.size() >= the_abi->max_port_name) {
    fail(ErrorClass::port, "port_name has {} characters, and may have at most {}", port_name.size(),
         the_abi->max_port_name - 1);
  }
  if (const auto error = error_of([&] { use_names(NameUse::publish, service_name, port_name); })) {
    throw error->error_class() == ErrorClass::dict_exists
        ? Error(ErrorClass::service,
                fmt::format("this job has already published the service '{}'", service_name))
        : Error(*error);
  }
}

void unpublish_name(std::string_view service_name, const Info* /*info*/, std::string_view port_name) {
  if (port_in({}, service_name) != port_name) {
    fail(ErrorClass::service, "this job has not published the service '{}' with that port", service_name);
  }
  use_names(NameUse::unpublish, service_name);
}

void lookup_name(std::string_view service_name, const Info* /*info*/, char* port_name) {
  std::optional<std::string> port = port_in({}, service_name);
  for (const JobNumber job : port ? std::vector<JobNumber>() : list_jobs()) {
    // A job that has ended, or that has no launcher, has published nothing.
    const auto error = port ? std::nullopt : error_of([&] { port = port_in(job, service_name); });
    if (error && error->error_class() != ErrorClass::port) {
      throw Error(*error);
    }
  }
  if (!port) {
    fail(ErrorClass::name,
         "no job of this user whose mpiexec is on the same host has published the service '{}'",
         service_name);
  }
  copy_text(*port, port_name, the_abi->max_port_name);
}

}  // namespace ductile::mpi
