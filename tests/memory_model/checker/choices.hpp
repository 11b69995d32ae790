#pragma once

#include <cstddef>
#include <stdexcept>
#include <vector>

namespace ductile::memory_model {

/// Walks the tree of an execution's choices depth first. Each execution repeats the previous one up to its
/// last choice that has an option left.
class Choices {
 public:
  /// Returns a number below `options`, or `options` itself once `add_option` has been called for this choice.
  std::size_t choose(std::size_t options) {
    if (made_ == path_.size()) {
      path_.push_back({.options = options});
    } else if (path_[made_].options != options) {
      throw std::logic_error(
          "the scenario does not repeat itself: it has state that the checker cannot undo");
    }
    return path_[made_++].taken;
  }

  /// The index that the next choice will have.
  std::size_t made() const { return made_; }
  void add_option(std::size_t choice) { path_[choice].has_extra_option = true; }

  /// Prepares the next execution, or returns false if all have been run.
  bool advance() {
    made_ = 0;
    while (!path_.empty() && ++path_.back().taken >= path_.back().options + path_.back().has_extra_option) {
      path_.pop_back();
    }
    return !path_.empty();
  }

 private:
  struct Choice {
    std::size_t options = 0;
    std::size_t taken = 0;
    bool has_extra_option = false;
  };

  std::vector<Choice> path_;
  std::size_t made_ = 0;
};

}  // namespace ductile::memory_model
