// The tool interface's lists and variables. Events need a job to which something happens: see tests/system.
#include <set>

#include "file_support.hpp"
#include "support.hpp"

using namespace conformance;

namespace {

using Number = unsigned long long;
using Text = std::array<char, 200>;

/// The interface is initialised, with one session, while this lives.
class Tool {
 public:
  Tool() {
    int provided = 0;
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    OK(MPI_T_pvar_session_create(&session));
  }

  Tool(const Tool&) = delete;

  ~Tool() {
    OK(MPI_T_pvar_session_free(&session));
    CHECK(session == MPI_T_PVAR_SESSION_NULL);
    OK(MPI_T_finalize());
  }

  static MPI_T_cvar_handle control(const char* name) {
    int index = 0;
    int count = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count));
    CHECK_EQ(count, 1);
    return handle;
  }

  MPI_T_pvar_handle watch(const char* name, int variable_class = MPI_T_PVAR_CLASS_COUNTER) const {
    int index = 0;
    int count = 0;
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    OK(MPI_T_pvar_get_index(name, variable_class, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, nullptr, &handle, &count));
    return handle;
  }

  Number read(MPI_T_pvar_handle handle) const {
    Number value = 0;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
  }

  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
};

int value_of(MPI_T_cvar_handle handle) {
  int value = 0;
  OK(MPI_T_cvar_read(handle, &value));
  return value;
}

void send_to_self(int length) {
  std::vector<int> data(length);
  OK(MPI_Sendrecv_replace(data.data(), length, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
}

/// Checks that the categories together list each of the items once.
void check_categories_cover(int (*get_count)(int*), int (*list)(int, int, int*)) {
  int categories = 0;
  int count = 0;
  OK(MPI_T_category_get_num(&categories));
  OK(get_count(&count));
  std::multiset<int> listed;
  for (int category = 0; category < categories; ++category) {
    std::vector<int> indices(count, -1);
    OK(list(category, count, indices.data()));
    listed.insert(indices.begin(), indices.end());
  }
  CHECK(count > 0);
  CHECK_EQ(std::vector(listed.lower_bound(0), listed.end()), counting_from(0, count));
}

}  // namespace

CASE(every_item_is_in_one_category) {
  const Tool tool;
  check_categories_cover(MPI_T_cvar_get_num, MPI_T_category_get_cvars);
  check_categories_cover(MPI_T_pvar_get_num, MPI_T_category_get_pvars);
  check_categories_cover(MPI_T_event_get_num, MPI_T_category_get_events);
  int index = -1;
  int children = 0;
  int events = 0;
  std::array<int, 3> first_two{-1, -1, -1};
  OK(MPI_T_category_get_index("ductile", &index));
  OK(MPI_T_category_get_info(index, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &children));
  OK(MPI_T_category_get_categories(index, 2, first_two.data()));
  CHECK(children == 3 && first_two == (std::array{1, 2, -1}));
  OK(MPI_T_category_get_index("ductile_job", &index));
  OK(MPI_T_category_get_num_events(index, &events));
  CHECK_EQ(events, 5);
}

CASE(descriptions_tell_their_lengths_and_never_overflow) {
  const Tool tool;
  int index = 0;
  int length = 0;
  int verbosity = 0;
  int binding = 0;
  int scope = 0;
  Text name{};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_enum kernels = MPI_T_ENUM_NULL;
  OK(MPI_T_cvar_get_index("ductile_reduction_kernels", &index));
  OK(MPI_T_cvar_get_info(index, name.data(), &length, &verbosity, &type, &kernels, nullptr, nullptr, &binding,
                         &scope));
  CHECK(length == 26 && name[0] == '\0' && type == MPI_INT);
  CHECK(verbosity == MPI_T_VERBOSITY_TUNER_DETAIL && binding == MPI_T_BIND_NO_OBJECT &&
        scope == MPI_T_SCOPE_READONLY);
  length = 4;
  OK(MPI_T_enum_get_item(kernels, 0, &index, name.data(), &length));
  CHECK(index == 0 && length == 9 && std::string(name.data()) == "por");
  OK(MPI_T_enum_get_info(kernels, &length, nullptr, nullptr));
  CHECK_EQ(MPI_T_enum_get_item(kernels, length, &index, nullptr, nullptr), MPI_T_ERR_INVALID_INDEX);

  std::array<MPI_Datatype, 3> types{};
  std::array<MPI_Aint, 3> places{};
  MPI_T_source_order order = MPI_T_SOURCE_UNORDERED;
  MPI_Count ticks = 0;
  length = 3;
  OK(MPI_T_event_get_index("ductile_resize", &index));
  OK(MPI_T_event_get_info(index, nullptr, nullptr, nullptr, types.data(), places.data(), &length, nullptr,
                          nullptr, nullptr, nullptr, nullptr));
  CHECK(length == 2 && types[1] == MPI_INT && places[1] == sizeof(int));
  OK(MPI_T_source_get_info(0, nullptr, nullptr, nullptr, nullptr, &order, &ticks, nullptr, nullptr));
  CHECK(order == MPI_T_SOURCE_ORDERED && ticks == 1000000000);
}

PROCESS_CASE(errors_are_the_interfaces_own_and_handles_end_with_it) {
  int value = 0;
  MPI_T_cvar_handle limit = MPI_T_CVAR_HANDLE_NULL;
  CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  {
    const Tool outer;
    { const Tool inner; }
    limit = Tool::control("ductile_eager_limit");
    CHECK_EQ(value_of(limit), 65536);
    CHECK_EQ(MPI_T_cvar_write(limit, &value), MPI_T_ERR_CVAR_SET_NEVER);
    CHECK_EQ(MPI_T_cvar_write(Tool::control("ductile_file_aggregators"), &value), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_get_num(nullptr), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_get_index("none", &value), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_pvar_get_index("ductile_bytes_sent", MPI_T_PVAR_CLASS_TIMER, &value),
             MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_category_get_num_events(-1, &value), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_pvar_start(MPI_T_PVAR_SESSION_NULL, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);
    CHECK_EQ(MPI_T_pvar_read(outer.session, MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_event_copy(nullptr, &value), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_pvar_handle level = outer.watch("ductile_open_files", MPI_T_PVAR_CLASS_LEVEL);
    CHECK_EQ(MPI_T_pvar_stop(outer.session, level), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_EQ(MPI_T_pvar_reset(outer.session, level), MPI_T_ERR_PVAR_NO_WRITE);
  }
  CHECK_EQ(MPI_T_cvar_read(limit, &value), MPI_T_ERR_NOT_INITIALIZED);
  const Tool again;
  CHECK_EQ(MPI_T_cvar_read(limit, &value), MPI_T_ERR_INVALID_HANDLE);
}

PROCESS_CASE(a_handle_counts_only_while_it_is_started) {
  const Tool tool;
  MPI_T_pvar_handle sent = tool.watch("ductile_messages_sent");
  MPI_T_pvar_handle bytes = tool.watch("ductile_bytes_received", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle rendezvous = tool.watch("ductile_rendezvous_sends");
  send_to_self(1);
  OK(MPI_T_pvar_start(tool.session, MPI_T_PVAR_ALL_HANDLES));
  send_to_self(1);
  send_to_self(large_length);
  OK(MPI_T_pvar_stop(tool.session, sent));
  send_to_self(2);
  CHECK(tool.read(sent) == 2 && tool.read(rendezvous) == 1);
  Number value = 0;
  OK(MPI_T_pvar_readreset(tool.session, bytes, &value));
  CHECK(value == 4 * (large_length + 3) && tool.read(bytes) == 0);
  OK(MPI_T_pvar_write(tool.session, bytes, &(value = 100)));
  send_to_self(1);
  CHECK_EQ(tool.read(bytes), 104U);
  OK(MPI_T_pvar_reset(tool.session, MPI_T_PVAR_ALL_HANDLES));
  CHECK_EQ(tool.read(sent), 0U);
  OK(MPI_T_pvar_handle_free(tool.session, &sent));
  CHECK(sent == MPI_T_PVAR_HANDLE_NULL);
}

CASE(the_queue_holds_a_message_that_has_been_probed) {
  const Tool tool;
  MPI_T_pvar_handle waiting = tool.watch("ductile_unexpected_queue_length", MPI_T_PVAR_CLASS_LEVEL);
  OK(MPI_Send(nullptr, 0, MPI_INT, world.rank, 0, world.comm));
  OK(MPI_Probe(world.rank, 0, world.comm, MPI_STATUS_IGNORE));
  const Number with_message = tool.read(waiting);
  OK(MPI_Recv(nullptr, 0, MPI_INT, world.rank, 0, world.comm, MPI_STATUS_IGNORE));
  CHECK(with_message >= 1 && (world.size > 1 || tool.read(waiting) == with_message - 1));
}

PROCESS_CASE(settings_decide_how_many_system_calls_a_write_takes) {
  const Tool tool;
  MPI_T_cvar_handle window = Tool::control("ductile_file_window_size");
  MPI_T_pvar_handle writes = tool.watch("ductile_file_writes");
  OK(MPI_T_pvar_start(tool.session, writes));
  const int before = value_of(window);
  const int size = 4096;
  OK(MPI_T_cvar_write(window, &size));
  const ScratchPath path(world);
  const OpenFile file(world, path);
  OK(MPI_T_cvar_write(window, &before));
  OK(MPI_T_cvar_handle_free(&window));
  set_view(file, 0, MPI_INT, part_of_each(world.size, world.rank, 1));
  OK(MPI_File_write_all(file, counting_from(0, size).data(), size, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(tool.read(writes), world.size > 1 ? 4U : 1U);
}

/// Whether an independent and a collective write, with gaps that no rank fills, write more than they are
/// given.
static bool rewrites_gaps(const World& world, const Hints& hints, int amode) {
  constexpr int count = 100;
  const Tool tool;
  MPI_T_pvar_handle written = tool.watch("ductile_file_bytes_written", MPI_T_PVAR_CLASS_AGGREGATE);
  OK(MPI_T_pvar_start(tool.session, written));
  const ScratchPath path(world);
  const OpenFile file(world, path, hints, MPI_MODE_CREATE | MPI_MODE_RDWR | amode);
  set_view(file, 0, MPI_INT, part_of_each(world.size + 1, world.rank, 1));
  std::set<bool> answers;
  for (const auto write : {MPI_File_write, MPI_File_write_all}) {
    OK(MPI_T_pvar_reset(tool.session, written));
    OK(write(file, counting_from(0, count).data(), count, MPI_INT, MPI_STATUS_IGNORE));
    Number bytes = tool.read(written);
    OK(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, world.comm));
    answers.insert(bytes != sizeof(int) * count * world.size);
  }
  CHECK_EQ(answers.size(), 1U);
  return *answers.begin();
}

PROCESS_CASE(gaps_are_rewritten_only_if_the_user_says_that_nobody_else_writes) {
  const char* key = "romio_ds_write";
  CHECK(!rewrites_gaps(world, {}, 0));
  CHECK(!rewrites_gaps(world, {{key, "automatic"}}, 0));
  CHECK(!rewrites_gaps(world, {{key, "perhaps"}}, 0));
  CHECK(rewrites_gaps(world, {{key, "enable"}}, 0));
  CHECK(!rewrites_gaps(world, {{key, world.rank == 0 ? "automatic" : "enable"}}, 0));
  CHECK(rewrites_gaps(world, {}, MPI_MODE_UNIQUE_OPEN));
  CHECK(!rewrites_gaps(world, {{key, "disable"}}, MPI_MODE_UNIQUE_OPEN));

  const Tool tool;
  MPI_T_cvar_handle sieves = Tool::control("ductile_file_sieves_writes");
  for (const int choice : {0, 1}) {
    OK(MPI_T_cvar_write(sieves, &choice));
    CHECK_EQ(rewrites_gaps(world, {}, MPI_MODE_UNIQUE_OPEN), choice == 1);
    CHECK(rewrites_gaps(world, {{key, "enable"}}, 0));
  }
  OK(MPI_T_cvar_handle_free(&sieves));
}

PROCESS_CASE(runs_that_touch_are_written_in_one_system_call) {
  constexpr int tiles = 50;
  const Tool tool;
  MPI_T_pvar_handle writes = tool.watch("ductile_file_writes");
  OK(MPI_T_pvar_start(tool.session, writes));
  const ScratchPath path(world);
  const OpenFile file(world, path);
  MPI_Datatype both_ends = MPI_DATATYPE_NULL;
  OK(MPI_Type_vector(2, 1, 2, MPI_INT, &both_ends));
  set_view(file, 0, MPI_INT, both_ends);
  OK(MPI_File_write(file, counting_from(0, 2 * tiles).data(), 2 * tiles, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(tool.read(writes), tiles + 1U);
}

PROCESS_CASE(a_tool_can_turn_aggregation_off) {
  const Tool tool;
  MPI_T_cvar_handle aggregation = Tool::control("ductile_file_aggregation");
  MPI_T_pvar_handle aggregated = tool.watch("ductile_file_aggregated_accesses");
  OK(MPI_T_pvar_start(tool.session, aggregated));
  const ScratchPath path(world);
  constexpr int automatic = 0;
  constexpr int never = 2;
  for (const int choice : {never, automatic}) {
    OK(MPI_T_cvar_write(aggregation, &choice));
    const OpenFile file(world, path);
    set_view(file, 0, MPI_INT, part_of_each(world.size, world.rank, 1));
    OK(MPI_File_write_all(file, counting_from(0, 100).data(), 100, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_EQ(tool.read(aggregated), choice == automatic && world.size > 1 ? 1U : 0U);
  }
}
