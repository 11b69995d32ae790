#include "mpi/topology/dims.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/ids.hpp"

namespace ductile::mpi {
namespace {

/// In ascending order.
std::vector<int> divisors_of(int value) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= value / divisor; ++divisor) {
    if (value % divisor == 0) {
      divisors.push_back(divisor);
      divisors.push_back(value / divisor);
    }
  }
  std::sort(divisors.begin(), divisors.end());
  divisors.erase(std::unique(divisors.begin(), divisors.end()), divisors.end());
  return divisors;
}

/// Whether `count` factors of `factor` make at least `product`.
bool reaches(Count factor, int count, Count product) {
  Count power = 1;
  for (int taken = 0; taken < count && power < product; ++taken) {
    power *= factor;
  }
  return power >= product;
}

/// Searches the ways to write a number as a product of descending factors, the smallest leading factors
/// first, and skips those that cannot be closer together than the best so far.
class Balancer {
 public:
  Balancer(int product, int count) : divisors_(divisors_of(product)), trial_(count), best_(count, 1) {
    best_.front() = product;
    extend(0, product, product);
  }

  const std::vector<int>& factors() const { return best_; }

 private:
  void extend(std::size_t place, int rest, int limit) {
    if (place == trial_.size()) {
      if (is_trial_better()) {
        best_ = trial_;
      }
      return;
    }
    const auto places_left = static_cast<int>(trial_.size() - place);
    const auto is_too_small = [&](int factor) { return !reaches(factor, places_left, rest); };
    for (auto factor = std::partition_point(divisors_.begin(), divisors_.end(), is_too_small);
         factor != divisors_.end() && *factor <= std::min(limit, rest); ++factor) {
      if (rest % *factor != 0) {
        continue;
      }
      trial_[place] = *factor;
      // To be as good, every later factor must be at least this. A larger factor here leaves them even less.
      const int least = trial_.front() - spread_of(best_);
      if (least > 1 && reaches(least, places_left - 1, Count{rest / *factor} + 1)) {
        return;
      }
      extend(place + 1, rest / *factor, *factor);
    }
  }

  static int spread_of(const std::vector<int>& factors) { return factors.front() - factors.back(); }

  /// Of two factorisations with the same spread, the better has the larger factors at its small end.
  bool is_trial_better() const {
    if (spread_of(trial_) != spread_of(best_)) {
      return spread_of(trial_) < spread_of(best_);
    }
    return std::lexicographical_compare(best_.rbegin(), best_.rend(), trial_.rbegin(), trial_.rend());
  }

  std::vector<int> divisors_;
  std::vector<int> trial_;
  std::vector<int> best_;
};

/// What is left of `nnodes` for the dimensions that are zero.
int free_nodes(int nnodes, std::span<const int> dims) {
  int rest = nnodes;
  for (std::size_t index = 0; index < dims.size(); ++index) {
    if (dims[index] < 0) {
      fail(ErrorClass::dims, "dims[{}] is {}, and must not be negative", index, dims[index]);
    }
    if (dims[index] > 0 && rest % dims[index] != 0) {
      fail(ErrorClass::dims, "dims[{}] is {}, and nnodes, {}, is no multiple of the given dimensions", index,
           dims[index], nnodes);
    }
    rest /= std::max(dims[index], 1);
  }
  return rest;
}

}  // namespace

void require_valid_ndims(int ndims) {
  if (ndims < 0) {
    fail(ErrorClass::dims, "ndims is {}, and must not be negative", ndims);
  }
}

void dims_create(int nnodes, int ndims, std::span<int> dims) {
  require_valid_ndims(ndims);
  if (nnodes <= 0) {
    fail(ErrorClass::arg, "nnodes is {}, and must be positive", nnodes);
  }
  const int rest = free_nodes(nnodes, dims);
  const auto zeros = static_cast<int>(std::ranges::count(dims, 0));
  if (zeros == 0) {
    if (rest != 1) {
      fail(ErrorClass::dims, "nnodes is {}, and dims has no zero and the product {}", nnodes, nnodes / rest);
    }
    return;
  }
  // An int has fewer prime factors than this.
  constexpr int most_factors = 32;
  std::vector<int> factors = Balancer(rest, std::min(zeros, most_factors)).factors();
  factors.resize(zeros, 1);
  auto next = factors.begin();
  for (int& size : dims) {
    size = size == 0 ? *next++ : size;
  }
}

}  // namespace ductile::mpi
