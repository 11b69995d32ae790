#include "turns.hpp"

#include <cstdio>
#include <fstream>

#include "measure.hpp"

namespace ductile::bench {
namespace {

std::ifstream& orders() {
  static std::ifstream fifo;
  return fifo;
}

}  // namespace

void join_turns(const std::string& folder) {
  orders().open(folder + "/" + std::to_string(world_rank()));
  expect(takes_turns(), "a FIFO for each rank in " + folder);
  if (world_rank() == 0) {
    expect(std::freopen((folder + "/results").c_str(), "w", stdout) != nullptr, "a FIFO for the results");
  }
}

bool takes_turns() {
  return orders().is_open();
}

std::optional<std::string> await_order() {
  std::string line;
  return std::getline(orders(), line) ? std::optional(line) : std::nullopt;
}

}  // namespace ductile::bench
