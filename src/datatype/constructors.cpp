#include "datatype/constructors.hpp"

#include <algorithm>
#include <utility>

#include "base/checked.hpp"

namespace ductile::datatype {
namespace {

LayoutRef layout_of(TypeMap map) {
  return make_ref<const Layout>(std::move(map));
}

TypeMap block_of(Count length, const Layout& element) {
  return element.type_map().repeated(length, element.extent());
}

/// The caller has checked that the whole dimension, `selection.size` times `pitch`, does not overflow.
TypeMap select(const AxisSelection& selection, const TypeMap& element, Displacement pitch) {
  if (selection.first >= selection.size || selection.block_length == 0) {
    return {};
  }
  const Count blocks_before_last = (selection.size - selection.first - 1) / selection.period;
  const Count last = selection.first + blocks_before_last * selection.period;
  const Count last_length = std::min(selection.block_length, selection.size - last);
  const Count whole_blocks = blocks_before_last + (last_length == selection.block_length ? 1 : 0);
  TypeMapJoiner joiner;
  if (whole_blocks > 0) {
    const TypeMap block = element.repeated(selection.block_length, pitch);
    joiner.append(block.repeated(whole_blocks, selection.period * pitch).shifted(selection.first * pitch));
  }
  if (last_length < selection.block_length) {
    joiner.append(element.repeated(last_length, pitch).shifted(last * pitch));
  }
  return std::move(joiner).finish();
}

Count product_up_to(Count limit, Count left, Count right) {
  Count product = 0;
  return __builtin_mul_overflow(left, right, &product) ? limit : std::min(product, limit);
}

}  // namespace

LayoutRef predefined(ElementType type) {
  return layout_of(type_map_of(type));
}

LayoutRef lower_bound_marker() {
  return layout_of({.bounds = {.lower_markers = Span{}}});
}

LayoutRef upper_bound_marker() {
  return layout_of({.bounds = {.upper_markers = Span{}}});
}

LayoutRef contiguous(Count count, const Layout& element) {
  return layout_of(block_of(count, element));
}

LayoutRef vector(Count count, Count block_length, Count stride, const Layout& element) {
  const bool uses_stride = count > 1 && block_length > 0;
  return hvector(count, block_length, uses_stride ? checked_multiply(stride, element.extent()) : 0, element);
}

LayoutRef hvector(Count count, Count block_length, Displacement stride, const Layout& element) {
  if (count == 0 || block_length == 0) {
    return layout_of({});
  }
  return layout_of(block_of(block_length, element).repeated(count, stride));
}

LayoutRef resized(const Layout& element, Displacement lower_bound, Displacement extent) {
  return layout_of(element.type_map().resized(lower_bound, extent));
}

void StructBuilder::add(Count length, Displacement displacement, const Layout& element) {
  joiner_.append(block_of(length, element).shifted(displacement));
}

void StructBuilder::add_indexed(Count length, Count index, const Layout& element) {
  if (length > 0) {
    add(length, checked_multiply(index, element.extent()), element);
  }
}

LayoutRef StructBuilder::finish() && {
  return layout_of(std::move(joiner_).finish());
}

AxisSelection AxisSelection::range(Count size, Count start, Count length) {
  return {size, start, length, size};
}

AxisSelection AxisSelection::dealt(Count size, Count block_length, Count process, Count processes) {
  return {size, product_up_to(size, block_length, process), block_length,
          product_up_to(size, block_length, processes)};
}

LayoutRef array_part(std::span<const AxisSelection> dimensions, ArrayOrder order, const Layout& element) {
  TypeMap part = element.type_map();
  Displacement pitch = element.extent();
  for (std::size_t step = 0; step < dimensions.size(); ++step) {
    const bool is_forward = order == ArrayOrder::first_index_fastest;
    const AxisSelection& selection = dimensions[is_forward ? step : dimensions.size() - 1 - step];
    const Displacement whole = checked_multiply(selection.size, pitch);
    part = select(selection, part, pitch).resized(0, whole);
    pitch = whole;
  }
  return layout_of(std::move(part));
}

}  // namespace ductile::datatype
