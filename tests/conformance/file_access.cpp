// Data on its way to and from files: views, aggregation, atomicity and representations.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>

#include "file_support.hpp"
#include "support.hpp"

using namespace conformance;

namespace {

constexpr int untouched = -7;
constexpr int form_count = 6;

void write_in_form(int form, MPI_File file, const void* data, int count, MPI_Datatype type,
                   MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (form < 3) {
    OK(form == 0   ? MPI_File_write(file, data, count, type, status)
       : form == 1 ? MPI_File_write_all(file, data, count, type, status)
                   : MPI_File_write_at_all_c(file, 0, data, count, type, status));
  } else if (form < 5) {
    OK(form == 3 ? MPI_File_iwrite_at(file, 0, data, count, type, &request)
                 : MPI_File_iwrite_all(file, data, count, type, &request));
    OK(MPI_Wait(&request, status));
  } else {
    OK(MPI_File_write_at_all_begin(file, 0, data, count, type));
    OK(MPI_File_write_at_all_end(file, data, status));
  }
}

void read_in_form(int form, MPI_File file, void* data, int count, MPI_Datatype type, MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  OK(MPI_File_seek(file, 0, MPI_SEEK_SET));
  if (form < 3) {
    OK(form == 0   ? MPI_File_read(file, data, count, type, status)
       : form == 1 ? MPI_File_read_all(file, data, count, type, status)
                   : MPI_File_read_at_all_c(file, 0, data, count, type, status));
  } else if (form < 5) {
    OK(form == 3 ? MPI_File_iread(file, data, count, type, &request)
                 : MPI_File_iread_at_all(file, 0, data, count, type, &request));
    OK(MPI_Wait(&request, status));
  } else {
    OK(MPI_File_read_all_begin(file, data, count, type));
    OK(MPI_File_read_all_end(file, data, status));
  }
}

/// The ints of a tile, dealt in runs to random ranks or to none. All ranks get the same from a seed.
struct Deal {
  Deal(const World& world, unsigned seed) : random(seed) {
    const unsigned longest = std::array{1U, 3U, 40U, 3000U}[seed % 4];
    const unsigned takers = world.size + seed / 4 % 2;
    for (int run = 0; run < 12; ++run) {
      owners.insert(owners.end(), 1 + random() % longest, static_cast<int>(random() % takers));
    }
    tiles = 1 + 6000 / static_cast<int>(owners.size());
    for (int index = 0; index < size(); ++index) {
      if (owners[index % owners.size()] == world.rank) {
        mine.push_back(index);
      }
    }
  }

  int size() const { return tiles * static_cast<int>(owners.size()); }

  MPI_Datatype filetype() const {
    MPI_Datatype places = MPI_DATATYPE_NULL;
    MPI_Datatype tile = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_indexed_block(static_cast<int>(mine.size()) / tiles, 1, mine.data(), MPI_INT,
                                     &places));
    OK(MPI_Type_create_resized(places, 0, 4 * std::ssize(owners), &tile));
    OK(MPI_Type_free(&places));
    return tile;
  }

  std::mt19937 random;
  std::vector<int> owners;
  int tiles;
  /// The indices in the file that are this rank's. They are also the values that it writes.
  std::vector<int> mine;
};

int as_stored(int value, bool is_external) {
  return is_external ? static_cast<int>(__builtin_bswap32(value)) : value;
}

void write_and_read_a_deal(const World& world, unsigned seed) {
  Deal deal(world, seed);
  const auto pick = [&](auto... choices) {
    return std::array{choices...}[deal.random() % sizeof...(choices)];
  };
  const ScratchPath path(world);
  const OpenFile file(world, path,
                      {{"cb_buffer_size", pick("1001", "4096", "1000000")},
                       {"cb_nodes", pick("1", "2", "100")},
                       {"collective_buffering", pick("true", "true", "automatic", "false")},
                       {"romio_ds_write", pick("enable", "automatic", "disable")}});
  const bool is_external = pick(false, false, true);
  const int spacing = pick(1, 2);
  std::vector<int> expected(deal.size(), untouched);
  OK(MPI_File_write_all(file, expected.data(), world.rank == 0 ? deal.size() : 0, MPI_INT,
                        MPI_STATUS_IGNORE));
  set_view(file, 0, MPI_INT, deal.filetype(), is_external ? "external32" : "native");

  const int count = static_cast<int>(deal.mine.size());
  std::vector<int> memory(deal.mine.size() * spacing, untouched);
  for (std::size_t index = 0; index < deal.mine.size(); ++index) {
    memory[index * spacing] = deal.mine[index];
  }
  MPI_Datatype spaced = part_of_each(spacing, 0, 1);
  MPI_Status status;
  write_in_form(static_cast<int>(deal.random() % form_count), file, memory.data(), count, spaced, &status);
  CHECK_EQ(count_in(status), count);
  for (int index = 0; index < deal.size(); ++index) {
    const bool is_dealt = deal.owners[index % deal.owners.size()] < world.size;
    expected[index] = is_dealt ? as_stored(index, is_external) : untouched;
  }
  CHECK_EQ(path.contents(), expected);

  // The read meets the end of the file, and leaves the rest of the buffer alone.
  const int kept = deal.size() - static_cast<int>(deal.random() % 200);
  const auto readable = std::lower_bound(deal.mine.begin(), deal.mine.end(), kept) - deal.mine.begin();
  OK(MPI_File_set_size(file, 4L * kept));
  std::vector<int> read(memory.size(), untouched);
  read_in_form(static_cast<int>(deal.random() % form_count), file, read.data(), count, spaced, &status);
  std::fill(memory.begin() + readable * spacing, memory.end(), untouched);
  CHECK_EQ(count_in(status), readable);
  CHECK_EQ(read, memory);
  OK(MPI_Type_free(&spaced));
}

/// Rank 0 fills every other int of a file by itself, while the other ranks write the ints between through a
/// view.
void write_beside_another_writer(const World& world, bool is_collective) {
  // On NFS each write takes a lock, so the outsider waits for a whole write of the others before each of its
  // own.
  const int count = std::getenv("CONFORMANCE_SLOW_FILES") != nullptr ? 30 : 6000;
  const bool is_outsider = world.rank == 0;
  const ScratchPath path(world);
  World team{MPI_COMM_NULL, is_outsider ? 0 : world.rank - 1, is_outsider ? 1 : world.size - 1};
  OK(MPI_Comm_split(world.comm, is_outsider ? 0 : 1, 0, &team.comm));
  {
    const OpenFile file(team, path);
    const std::vector<int> values(count, world.rank + 1);
    if (!is_outsider) {
      set_view(file, 0, MPI_INT, part_of_each(world.size, world.rank, 1));
    }
    MPI_Request outsider_is_done = MPI_REQUEST_NULL;
    OK(MPI_Barrier(world.comm));
    for (int index = 0; is_outsider && index < count; ++index) {
      OK(MPI_File_write_at(file, 4L * world.size * index, values.data(), 1, MPI_INT, MPI_STATUS_IGNORE));
    }
    OK(MPI_Ibarrier(world.comm, &outsider_is_done));
    for (int is_done = is_outsider ? 1 : 0; is_done == 0;) {
      OK((is_collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, values.data(), count, MPI_INT,
                                                                     MPI_STATUS_IGNORE));
      OK(MPI_Test(&outsider_is_done, &is_done, MPI_STATUS_IGNORE));
      OK(MPI_Allreduce(MPI_IN_PLACE, &is_done, 1, MPI_INT, MPI_MAX, team.comm));
    }
    OK(MPI_Wait(&outsider_is_done, MPI_STATUS_IGNORE));
  }
  OK(MPI_Comm_free(&team.comm));
  std::vector<int> expected;
  for (int index = 0; index < count * world.size; ++index) {
    expected.push_back(index % world.size + 1);
  }
  CHECK_EQ(path.contents(), expected);
}

// A representation that stores ints as doubles.

int extent_as_double(MPI_Datatype type, MPI_Aint* extent, void* /*state*/) {
  *extent = sizeof(double);
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

int write_as_doubles(void* buffer, MPI_Datatype /*type*/, int count, void* stored, MPI_Offset position,
                     void* /*state*/) {
  for (int index = 0; index < count; ++index) {
    const double value = static_cast<int*>(buffer)[position + index];
    std::memcpy(static_cast<char*>(stored) + index * sizeof value, &value, sizeof value);
    if (value < 0) {
      return MPI_ERR_OTHER;
    }
  }
  return MPI_SUCCESS;
}

int read_from_doubles(void* buffer, MPI_Datatype /*type*/, int count, void* stored, MPI_Offset position,
                      void* /*state*/) {
  for (int index = 0; index < count; ++index) {
    double value = 0;
    std::memcpy(&value, static_cast<char*>(stored) + index * sizeof value, sizeof value);
    static_cast<int*>(buffer)[position + index] = static_cast<int>(value);
  }
  return MPI_SUCCESS;
}

MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
  MPI_Aint extent = 0;
  OK(MPI_File_get_type_extent(file, type, &extent));
  OK(MPI_Type_free(&type));
  return extent;
}

}  // namespace

CASE(random_views_give_what_a_model_does_in_every_form) {
  for (unsigned seed = 0; seed < 16; ++seed) {
    write_and_read_a_deal(world, seed + 16 * world.size);
  }
}

CASE(a_distributed_array_goes_through_many_windows) {
  const std::array sizes{301, 1003};
  const std::array distributions{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
  const std::array blocks{7, 3};
  std::array grid{0, 0};
  MPI_Datatype part = MPI_DATATYPE_NULL;
  int size = 0;
  OK(MPI_Dims_create(world.size, 2, grid.data()));
  std::swap(grid[0], grid[1]);
  OK(MPI_Type_create_darray(world.size, world.rank, 2, sizes.data(), distributions.data(), blocks.data(),
                            grid.data(), MPI_ORDER_C, MPI_INT, &part));
  OK(MPI_Type_commit(&part));
  OK(MPI_Type_size(part, &size));
  const std::vector<int> whole = counting_from(0, sizes[0] * sizes[1]);
  std::vector<int> packed(size / 4);
  std::vector<int> read(size / 4);
  OK(MPI_Sendrecv(whole.data(), 1, part, world.rank, 0, packed.data(), size / 4, MPI_INT, world.rank, 0,
                  world.comm, MPI_STATUS_IGNORE));

  const ScratchPath path(world);
  const OpenFile file(world, path, {{"cb_buffer_size", "100000"}});
  OK(MPI_File_set_view(file, 0, MPI_INT, part, "native", MPI_INFO_NULL));
  OK(MPI_File_write_all(file, whole.data(), 1, part, MPI_STATUS_IGNORE));
  OK(MPI_File_read_at_all(file, 0, read.data(), size / 4, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(read, packed);
  CHECK_EQ(path.contents(), whole);
  OK(MPI_Type_free(&part));
}

CASE(ranks_that_overlap_do_not_fill_a_gap) {
  const ScratchPath path(world);
  const OpenFile file(world, path, {{"collective_buffering", "true"}});
  std::vector<int> expected(10 * world.size + 1, untouched);
  OK(MPI_File_write_all(file, expected.data(), static_cast<int>(expected.size()), MPI_INT,
                        MPI_STATUS_IGNORE));
  set_view(file, 0, MPI_INT, part_of_each(world.size, 0, 1));
  OK(MPI_File_write_all(file, std::vector(11, 5).data(), 11, MPI_INT, MPI_STATUS_IGNORE));
  for (int index = 0; index <= 10; ++index) {
    expected[index * world.size] = 5;
  }
  CHECK_EQ(path.contents(), expected);
}

CASE(a_view_that_is_read_may_overlap_itself) {
  const ScratchPath path(world);
  const OpenFile writable(world, path);
  const OpenFile file(world, path, {}, MPI_MODE_RDONLY);
  OK(MPI_File_write_all(writable, counting_from(0, 6).data(), 6, MPI_INT, MPI_STATUS_IGNORE));
  MPI_Datatype overlapping = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(3, 3, 1, MPI_INT, &overlapping));
  OK(MPI_Type_commit(&overlapping));
  FAILS(MPI_ERR_IO, "overlaps",
        MPI_File_set_view(writable, 0, MPI_INT, overlapping, "native", MPI_INFO_NULL));
  set_view(file, 4, MPI_INT, overlapping);
  std::vector<int> read(9);
  OK(MPI_File_read_all(file, read.data(), 9, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(read, std::vector{1, 2, 3, 2, 3, 4, 3, 4, 5});
}

CASE(a_view_may_not_lead_backwards) {
  const ScratchPath path(world);
  const OpenFile file(world, path);
  for (const auto& [places, mention] :
       {std::pair{std::array{-1, 2, 7}, "negative"}, {{0, 7, 2}, "decrease"}}) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_indexed_block(3, 1, places.data(), MPI_INT, &type));
    OK(MPI_Type_commit(&type));
    FAILS(MPI_ERR_IO, mention, MPI_File_set_view(file, 8, MPI_INT, type, "native", MPI_INFO_NULL));
    OK(MPI_Type_free(&type));
  }
}

CASE(offsets_beyond_32_bits_and_wide_gaps_cost_nothing) {
  constexpr MPI_Aint gap = MPI_Aint{1} << 33;
  const ScratchPath path(world);
  const OpenFile file(world, path, {{"collective_buffering", "true"}, {"cb_buffer_size", "64"}});
  MPI_Datatype far_apart = MPI_DATATYPE_NULL;
  OK(MPI_Type_create_resized(MPI_INT, 0, gap, &far_apart));
  set_view(file, 4L * world.rank, MPI_INT, far_apart);
  const std::vector<int> values = counting_from(10 * world.rank, 4);
  std::vector<int> read(4);
  OK(MPI_File_write_all(file, values.data(), 4, MPI_INT, MPI_STATUS_IGNORE));
  OK(MPI_File_read_at(file, 0, read.data(), 4, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(read, values);
  OK(MPI_Barrier(world.comm));
  CHECK_EQ(offset_from(MPI_File_get_size, file), 3 * gap + 4 * world.size);
}

CASE(nonblocking_collectives_overlap_and_wait_for_nobody_to_start) {
  constexpr int length = 500;
  const ScratchPath path(world);
  const OpenFile file(world, path, {{"cb_buffer_size", "1024"}});
  set_view(file, 0, MPI_INT, part_of_each(world.size, world.rank, 1));
  std::vector<int> values(3 * length);
  for (int index = 0; index < 3 * length; ++index) {
    values[index] = index * world.size + world.rank;
  }
  std::array<MPI_Request, 3> requests{};
  OK(MPI_Recv(nullptr, 0, MPI_INT, world.rank > 0 ? world.previous() : MPI_PROC_NULL, 0, world.comm,
              MPI_STATUS_IGNORE));
  for (int part = 0; part < 3; ++part) {
    OK(MPI_File_iwrite_all(file, &values[part * length], length, MPI_INT, &requests[part]));
  }
  OK(MPI_Ssend(nullptr, 0, MPI_INT, world.next() > 0 ? world.next() : MPI_PROC_NULL, 0, world.comm));
  OK(MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE));
  CHECK_EQ(path.contents(), counting_from(0, 3 * length * world.size));
}

CASE(an_atomic_access_is_never_seen_in_part) {
  constexpr int length = 30;
  const ScratchPath path(world);
  const OpenFile file(world, path);
  int is_atomic = 1;
  OK(MPI_File_get_atomicity(file, &is_atomic));
  CHECK_EQ(is_atomic, 0);
  // So far apart, each int takes a system call of its own.
  set_view(file, 0, MPI_INT, part_of_each(3000, 0, 1));
  OK(MPI_File_set_atomicity(file, 1));
  OK(MPI_File_get_atomicity(file, &is_atomic));
  CHECK_EQ(is_atomic, 1);
  for (int turn = 0; turn < 60; ++turn) {
    std::vector values(length, 100 * world.rank + turn);
    OK(MPI_File_write_at(file, 0, values.data(), length, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 0, values.data(), length, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_EQ(values, std::vector(length, values[0]));
  }
}

CASE(external32_has_the_standards_sizes_and_byte_order) {
  const ScratchPath path(world);
  const OpenFile file(world, path);
  // The filetype counts in longs, which have four bytes in the file.
  set_view(file, 0, MPI_LONG, part_of_each(world.size, world.rank, 1, MPI_LONG), "external32");
  const std::vector<long> values{world.rank - 2, world.size + world.rank - 2};
  std::vector<long> read(3, untouched);
  MPI_Status status;
  OK(MPI_File_write_all(file, values.data(), 2, MPI_LONG, &status));
  CHECK_EQ(count_in(status, MPI_LONG), 2);
  CHECK_EQ(offset_from(MPI_File_get_position, file), 2);
  std::vector<int> expected = counting_from(-2, 2 * world.size);
  std::transform(expected.begin(), expected.end(), expected.begin(),
                 [](int value) { return as_stored(value, true); });
  CHECK_EQ(path.contents(), expected);
  OK(MPI_File_read_at_all(file, 0, read.data(), 3, MPI_LONG, &status));
  CHECK_EQ(count_in(status, MPI_LONG), 2);
  CHECK_EQ(read, std::vector<long>{values[0], values[1], untouched});

  MPI_Datatype type = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector_c(2, 1, 3, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 16);
  OK(MPI_Type_create_hvector(2, 1, 24, MPI_LONG, &type));
  CHECK_EQ(extent_in(file, type), 28);
  OK(MPI_Type_indexed(2, std::array{1, 2}.data(), std::array{1, 5}.data(), MPI_SHORT_INT, &type));
  CHECK_EQ(extent_in(file, type), 36);
  OK(MPI_Type_create_struct(2, std::array{1, 1}.data(), std::array<MPI_Aint, 2>{0, 8}.data(),
                            std::array{MPI_DOUBLE, MPI_CHAR}.data(), &type));
  CHECK_EQ(extent_in(file, type), 9);
}

CASE(a_registered_representation_converts_in_pieces) {
  constexpr int length = 150001;
  // Ranks that share a process share its representations.
  const int code =
      MPI_Register_datarep("doubles", read_from_doubles, write_as_doubles, extent_as_double, nullptr);
  CHECK(code == MPI_SUCCESS || code == MPI_ERR_DUP_DATAREP);
  FAILS(MPI_ERR_DUP_DATAREP, "\"doubles\"",
        MPI_Register_datarep_c("doubles", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C,
                               extent_as_double, nullptr));
  const ScratchPath path(world);
  const OpenFile file(world, path);
  OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "doubles", MPI_INFO_NULL));
  const int count = world.rank == 0 ? length : 1;
  std::vector<int> values = counting_from(world.rank == 0 ? 0 : length + world.rank - 1, count);
  std::vector<int> read(count);
  OK(MPI_File_write_ordered(file, values.data(), count, MPI_INT, MPI_STATUS_IGNORE));
  const std::vector<int> all = counting_from(0, length + world.size - 1);
  CHECK_EQ(path.contents<double>(), std::vector<double>(all.begin(), all.end()));
  OK(MPI_File_set_atomicity(file, 1));
  OK(MPI_File_read_at_all(file, values[0], read.data(), count, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(read, values);
  FAILS(MPI_ERR_CONVERSION, "write conversion",
        MPI_File_write(file, &untouched, 1, MPI_INT, MPI_STATUS_IGNORE));
  FAILS(MPI_ERR_CONVERSION, "extent function",
        MPI_File_write(file, &untouched, 1, MPI_FLOAT, MPI_STATUS_IGNORE));
}

CASE_ON_AT_LEAST(2, a_write_through_another_handle_into_the_gaps_survives) {
  write_beside_another_writer(world, false);
  write_beside_another_writer(world, true);
}
