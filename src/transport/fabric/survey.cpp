#include "transport/fabric/survey.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "transport/fabric/fabric_backend.hpp"

namespace ductile::transport::fabric {
namespace {

struct NoCallers final : PortOwner {
  void on_call(Port& /*port*/, const Greeting& /*greeting*/, Accept /*accept*/) override {}
};

void try_offer(const Library& library, const Offer& offer, Survey& survey) {
  const FastNetwork& network = offer.network;
  NoCallers nobody;
  if (const auto error = error_of([&] { open_port(nobody, library, offer, nullptr); })) {
    survey.complaint =
        fmt::format("{} on {}: {}", network.provider, network.devices.front().name, error->what());
    return;
  }
  const auto known = std::ranges::find(survey.networks, network.identity(), &FastNetwork::identity);
  if (known == survey.networks.end()) {
    survey.networks.push_back(network);
  } else if (known->bits_per_second == network.bits_per_second) {
    known->devices.push_back(network.devices.front());
  } else if (known->bits_per_second < network.bits_per_second) {
    *known = network;
  }
}

}  // namespace

Survey survey_networks(bool (*is_wanted)(const FastNetwork&)) {
  Survey survey;
  const auto error = error_of([&] {
    const Library library;
    for (const auto kind : {FastNetwork::Kind::connected, FastNetwork::Kind::connectionless}) {
      for (const Offer& offer : list_offers(library, kind)) {
        if (is_wanted(offer.network)) {
          try_offer(library, offer, survey);
        }
      }
    }
  });
  survey.complaint = error ? error->what() : survey.complaint;
  return survey;
}

}  // namespace ductile::transport::fabric
