#include <vector>

#include "datatype/constructors.hpp"
#include "mpi/binding/abi_profile.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/recipe.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

using datatype::AxisSelection;

void check_dimensions(int dimensions) {
  if (dimensions < 1) {
    fail(ErrorClass::dims, "ndims is {}, and must be positive", dimensions);
  }
}

Count array_size(Integers sizes, int dimension, const char* argument) {
  if (sizes[dimension] < 0) {
    fail(ErrorClass::arg, "{}[{}] is {}, and must not be negative", argument, dimension, sizes[dimension]);
  }
  return sizes[dimension];
}

Count element_up_to(Count limit, Integers values, int dimension, const char* argument) {
  if (values[dimension] < 0 || values[dimension] > limit) {
    fail(ErrorClass::arg, "{}[{}] is {}, and must be from 0 to {} to stay within the array", argument,
         dimension, values[dimension], limit);
  }
  return values[dimension];
}

void check_process_grid(int processes, int rank, std::span<const int> grid) {
  if (processes < 1) {
    fail(ErrorClass::arg, "size is {}, and must be positive", processes);
  }
  if (rank < 0 || rank >= processes) {
    fail(ErrorClass::rank, "rank is {}, and must be from 0 to {}", rank, processes - 1);
  }
  Count product = 1;
  for (std::size_t dimension = 0; dimension < grid.size() && product <= processes; ++dimension) {
    if (grid[dimension] < 1) {
      fail(ErrorClass::arg, "array_of_psizes[{}] is {}, and must be positive", dimension, grid[dimension]);
    }
    product *= grid[dimension];
  }
  if (product != processes) {
    fail(ErrorClass::arg, "size is {}, which is not the product of array_of_psizes", processes);
  }
}

/// The distribution's block length: how many consecutive indices a process gets.
Count block_length(Count size, int distribution, int requested, int processes, int dimension) {
  if (distribution == constant::distribute_none) {
    return size;
  }
  const bool is_one_round = distribution == constant::distribute_block;
  const Count least = is_one_round && size > 0 ? (size - 1) / processes + 1 : 1;
  if (requested == the_abi->default_distribution_argument) {
    return least;
  }
  if (requested < least) {
    fail(ErrorClass::arg, "array_of_dargs[{}] is {}, and must be at least {} to deal out the whole dimension",
         dimension, requested, least);
  }
  return requested;
}

HandleOf<Datatype> publish_array_part(RecipeWriter& recipe, std::span<const AxisSelection> selections,
                                      int order, const Datatype& old) {
  using enum datatype::ArrayOrder;
  const auto nesting = order == constant::order_c ? last_index_fastest : first_index_fastest;
  recipe.integer(the_abi->array_order_to_abi(order)).part(old).selections(selections, nesting);
  return publish(recipe.make());
}

}  // namespace

void type_create_subarray(int dimensions, Integers sizes, Integers subsizes, Integers starts, int order,
                          const Datatype& old, HandleOf<Datatype>& created, Width width) {
  check_dimensions(dimensions);
  std::vector<AxisSelection> selections;
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    const Count size = array_size(sizes, dimension, "array_of_sizes");
    const Count length = element_up_to(size, subsizes, dimension, "array_of_subsizes");
    const Count start = element_up_to(size - length, starts, dimension, "array_of_starts");
    selections.push_back(AxisSelection::range(size, start, length));
  }
  RecipeWriter recipe(constant::combiner_subarray, width);
  recipe.integer(dimensions)
      .numbers(sizes, dimensions)
      .numbers(subsizes, dimensions)
      .numbers(starts, dimensions);
  created = publish_array_part(recipe, selections, order, old);
}

void type_create_darray(int processes, int rank, int dimensions, Integers sizes,
                        std::span<const int> distributions, std::span<const int> block_lengths,
                        std::span<const int> grid, int order, const Datatype& old,
                        HandleOf<Datatype>& created, Width width) {
  check_dimensions(dimensions);
  check_process_grid(processes, rank, grid);
  // The grid of processes is in row-major order, whatever the array's.
  std::vector<AxisSelection> selections;
  int ranks_per_step = processes;
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    const int sharers = grid[dimension];
    ranks_per_step /= sharers;
    const Count size = array_size(sizes, dimension, "array_of_gsizes");
    const Count length =
        block_length(size, distributions[dimension], block_lengths[dimension], sharers, dimension);
    selections.push_back(AxisSelection::dealt(size, length, rank / ranks_per_step % sharers, sharers));
  }
  RecipeWriter recipe(constant::combiner_darray, width);
  recipe.integer(processes).integer(rank).integer(dimensions).numbers(sizes, dimensions);
  for (const int distribution : distributions) {
    recipe.integer(the_abi->distribution_to_abi(distribution));
  }
  for (const std::span<const int> values : {block_lengths, grid}) {
    for (const int value : values) {
      recipe.integer(value);
    }
  }
  created = publish_array_part(recipe, selections, order, old);
}

}  // namespace ductile::mpi
