#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "datatype/element_type.hpp"

namespace ductile::datatype {

/// The length of a sequence of basic elements, by three measures.
struct SignatureLength {
  Count elements = 0;
  Count bytes = 0;
  Count external_bytes = 0;
};

struct SignatureList;

/// Which basic elements the packed bytes hold, wherever they came from: `count` units, each one element of
/// `type` or else an `inner` list. A pair is two elements.
struct Signature {
  Count count = 0;
  ElementType type{};
  std::shared_ptr<SignatureList> inner;
  /// What comes before this signature in its list.
  SignatureLength start;

  SignatureLength unit() const;
  SignatureLength total() const;

  /// The number of basic elements in the first `size` bytes of an array with this signature, or nothing if
  /// they end within an element.
  std::optional<Count> elements_in(Bytes size) const;
  /// The size of the first `elements` basic elements of such an array. Fails if it overflows.
  Bytes size_of(Count elements) const;
};

/// Signatures that follow one another. None is empty. Immutable.
struct SignatureList : Pinned {
  explicit SignatureList(std::vector<Signature> signatures);
  ~SignatureList();

  std::vector<Signature> parts;
  SignatureLength total;
};

/// Fails if the size of the result overflows.
Signature repeated(Signature signature, Count count);

class SignatureJoiner {
 public:
  /// Fails if the size of the whole overflows.
  void append(Signature signature);
  Signature finish() &&;

 private:
  std::vector<Signature> parts_;
  Count size_ = 0;
};

}  // namespace ductile::datatype
