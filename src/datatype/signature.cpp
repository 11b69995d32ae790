#include "datatype/signature.hpp"

#include <algorithm>
#include <utility>

#include "base/checked.hpp"
#include "datatype/release.hpp"

namespace ductile::datatype {
namespace {

using Measure = Count SignatureLength::*;

struct ConvertedLength {
  Count whole = 0;
  bool is_exact = true;
};

/// Converts the length of a prefix of an endless array from one measure, such as bytes, to another, such as
/// elements.
ConvertedLength convert(const Signature& signature, Count length, Measure from, Measure to) {
  if (signature.count == 0) {
    return {.is_exact = length == 0};
  }
  Count converted = 0;
  for (const Signature* current = &signature;;) {
    const SignatureLength unit = current->unit();
    converted = checked_add(converted, checked_multiply(length / unit.*from, unit.*to));
    length %= unit.*from;
    if (length == 0 || !current->inner) {
      return {converted, length == 0};
    }
    const auto& parts = current->inner->parts;
    const auto starts_in_time = [&](const Signature& part) { return part.start.*from <= length; };
    current = &*std::prev(std::partition_point(parts.begin(), parts.end(), starts_in_time));
    length -= current->start.*from;
    converted = checked_add(converted, current->start.*to);
  }
}

}  // namespace

SignatureLength Signature::unit() const {
  if (inner) {
    return inner->total;
  }
  const ElementFormat storage = format_of(type);
  return {1, static_cast<Count>(storage.size()), static_cast<Count>(storage.external_size())};
}

SignatureLength Signature::total() const {
  const SignatureLength one = unit();
  return {count * one.elements, count * one.bytes, count * one.external_bytes};
}

std::optional<Count> Signature::elements_in(Bytes size) const {
  const ConvertedLength elements =
      convert(*this, narrow<Count>(size), &SignatureLength::bytes, &SignatureLength::elements);
  return elements.is_exact ? std::optional(elements.whole) : std::nullopt;
}

Bytes Signature::size_of(Count elements) const {
  return static_cast<Bytes>(
      convert(*this, elements, &SignatureLength::elements, &SignatureLength::bytes).whole);
}

SignatureList::SignatureList(std::vector<Signature> signatures) : parts(std::move(signatures)) {
  for (Signature& part : parts) {
    part.start = total;
    const SignatureLength added = part.total();
    total.elements += added.elements;
    total.bytes += added.bytes;
    total.external_bytes += added.external_bytes;
  }
}

SignatureList::~SignatureList() {
  release_without_recursion(parts);
}

Signature repeated(Signature signature, Count count) {
  // No other measure is larger than the size in bytes.
  if (checked_multiply(signature.total().bytes, count) == 0) {
    return {};
  }
  signature.count *= count;
  return signature;
}

void SignatureJoiner::append(Signature signature) {
  if (signature.count == 0) {
    return;
  }
  size_ = checked_add(size_, signature.total().bytes);
  if (!parts_.empty() && parts_.back().type == signature.type && parts_.back().inner == signature.inner) {
    parts_.back().count += signature.count;
  } else {
    parts_.push_back(std::move(signature));
  }
}

Signature SignatureJoiner::finish() && {
  if (parts_.empty()) {
    return {};
  }
  if (parts_.size() == 1) {
    return std::move(parts_.front());
  }
  return {.count = 1, .inner = std::make_shared<SignatureList>(std::move(parts_))};
}

}  // namespace ductile::datatype
