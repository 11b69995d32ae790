// Process sets and their rounds, in jobs that use only a session. Newcomers play the same scenario.
#include "sets.hpp"

using namespace scenario;

namespace {

/// Checks the communicator's size and version, and frees it.
void check(MPI_Comm comm, int size, int version) {
  int members = 1;
  MPI_Info info = MPI_INFO_NULL;
  MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_get_info(comm, &info);
  REQUIRE(members == size && take_value(info, "mpi_version") == std::to_string(version));
  MPI_Comm_get_info(comm, &info);
  REQUIRE(fact(take_value(info, "mpi_alias"), "mpi_size") == std::to_string(size));
  MPI_Comm_free(&comm);
}

bool has_changed(MPI_Comm comm) {
  int flag = 0;
  MPIX_Comm_pset_changed(comm, &flag);
  return flag != 0;
}

void await_change(MPI_Comm comm) {
  while (!has_changed(comm)) {
    ::usleep(1000);
  }
  MPI_Comm_free(&comm);
}

std::vector<int> members_of(const std::string& set) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session(), set.c_str(), &group);
  MPI_Group_from_session_pset(session(), "mpi://WORLD", &world);
  std::vector<int> ranks(std::stoi(fact(set, "mpi_size")));
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    MPI_Group_translate_ranks(group, 1, &rank, world, &ranks[rank]);
  }
  return ranks;
}

void combine_sets() {
  using Ranks = std::vector<int>;
  const Names parts = operate(MPIX_PSETOP_SPLIT, "mpi://WORLD", {{"mpi_part_sizes", "2,1,1"}}).outputs;
  const std::string mixed = operate(MPIX_PSETOP_UNION, parts[2] + ';' + parts[0] + ';' + job).outputs.at(0);
  REQUIRE(members_of(parts[1]) == Ranks{2} && members_of(mixed) == (Ranks{3, 0, 1, 2}));
  REQUIRE(
      members_of(operate(MPIX_PSETOP_DIFFERENCE, mixed + ';' + parts[0] + ';' + parts[1]).outputs.at(0)) ==
      Ranks{3});
  REQUIRE(members_of(operate(MPIX_PSETOP_INTERSECTION, mixed + ';' + parts[0]).outputs.at(0)) ==
          (Ranks{0, 1}));
  REQUIRE(members_of(operate(MPIX_PSETOP_INTERSECTION, parts[0] + ';' + parts[1]).outputs.at(0)).empty());
  REQUIRE(fact(mixed, "mpi_included") == "True" && fact(mixed, "mpi_alias") == mixed &&
          fact(mixed, "mpi_version").empty());
  int listed = 0;
  MPI_Session_get_num_psets(session(), MPI_INFO_NULL, &listed);
  REQUIRE(listed == 2 && !is_newcomer());
  check(comm_from(job), 4, 1);
}

void refuse_bad_requests() {
  MPI_Info info = MPI_INFO_NULL;
  for (const char* name :
       {"nothing", "", "ductile://job@0", "ductile://job@2", "ductile://job@x", "ductile://set/99"}) {
    REQUIRE(MPI_Session_get_pset_info(session(), name, &info) == MPI_ERR_ARG);
  }
  for (const char* size : {"-1", "two", "1.5", "99999999999"}) {
    REQUIRE(operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", size}}).code == MPI_ERR_INFO_VALUE);
  }
  REQUIRE(operate(MPIX_PSETOP_GROW, job).code == MPI_ERR_INFO_NOKEY && operate(77, job).code == MPI_ERR_ARG);
  REQUIRE(operate(MPIX_PSETOP_UNION, "nothing").code == MPI_ERR_ARG);
  REQUIRE(operate(MPIX_PSETOP_SHRINK, job, {{"mpi_num_procs_sub", "2"}}).code == MPI_ERR_INFO_VALUE);
  REQUIRE(operate(MPIX_PSETOP_SPLIT, job, {{"mpi_part_sizes", "1,1"}}).code == MPI_ERR_INFO_VALUE);
  REQUIRE(operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "1"}}, 20).code == MPI_ERR_TRUNCATE);
  for (const auto& [key, value] :
       {std::pair{"mpi_num_procs_add", "3"}, {"host", "elsewhere"}, {"command", "/no/such"}}) {
    const Outcome declined = operate(MPIX_PSETOP_ADD, "", {{"mpi_num_procs_add", "2"}, {key, value}});
    REQUIRE(declined.code == MPI_SUCCESS && declined.op == MPIX_PSETOP_NULL && declined.outputs.empty());
  }
  check(comm_from(job), 1, 1);
}

/// The old ranks are not held up by newcomers that are slow to come. Then all but rank 0 leave.
void grow_and_shrink() {
  if (is_newcomer()) {
    await("unhurried");
  } else {
    MPI_Comm comm = comm_from(job);
    if (is_first()) {
      const Names outputs = operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "2"}}).outputs;
      REQUIRE(fact(outputs.at(0), "mpi_dynamic") == "True" && fact(outputs.at(1), "mpi_size") == "4");
    }
    REQUIRE(!has_changed(comm));
    if (is_first()) {
      signal_that("unhurried");
    }
    await_change(comm);
  }
  MPI_Comm comm = comm_from(job);
  if (is_first(job)) {
    operate(MPIX_PSETOP_SHRINK, job, {{"mpi_num_procs_sub", "3"}});
  }
  REQUIRE(has_changed(comm));
  check(comm, 4, 2);
  if (comm = comm_from(job); comm != MPI_COMM_NULL) {
    check(comm, 1, 3);
    std::printf("stayed\n");
  }
}

/// In each generation all ranks leave, and are slow to save what the newcomers then read.
void replace_everybody() {
  MPI_Comm comm = comm_from(job);
  int generation = 0;
  int found = 0;
  MPIX_Store_get("generation", 0, &generation, sizeof generation, &found);
  REQUIRE(is_newcomer() == (found == 1));
  if (++generation == 4) {
    if (is_first()) {
      std::printf("generation 4\n");
    }
    return check(comm, 2, 4);
  }
  if (is_first()) {
    operate(MPIX_PSETOP_REPLACE, job, {{"mpi_num_procs_add", "2"}, {"mpi_num_procs_sub", "2"}});
  }
  while (!has_changed(comm)) {
    ::usleep(1000);
  }
  ::usleep(10000);
  MPIX_Store_put("generation", 0, &generation, sizeof generation);
  MPIX_Store_commit(comm);
  REQUIRE(comm_from(job) == MPI_COMM_NULL);
}

/// The shrink takes one of the two newcomers before either has come.
void shrink_during_a_grow() {
  if (is_newcomer()) {
    await("shrunk");
  } else {
    MPI_Comm comm = comm_from(job);
    operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "2"}});
    operate(MPIX_PSETOP_SHRINK, job, {{"mpi_num_procs_sub", "1"}});
    signal_that("shrunk");
    await_change(comm);
  }
  MPI_Comm comm = comm_from(job);
  REQUIRE((comm == MPI_COMM_NULL) == (is_newcomer() && !is_first()));
  if (comm != MPI_COMM_NULL) {
    check(comm, 2, 3);
  }
}

void end_with_a_grow_outstanding() {
  MPI_Comm comm = comm_from(job);
  REQUIRE((comm == MPI_COMM_NULL) == is_newcomer());
  if (!is_newcomer()) {
    operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "2"}});
  }
}

/// One newcomer is killed, one aborts, and one is no MPI program.
void lose_newcomers() {
  if (is_newcomer()) {
    is_first() ? die() : void(MPI_Abort(MPI_COMM_NULL, 9));
  }
  MPI_Comm comm = comm_from(job);
  if (is_first()) {
    operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "2"}});
    operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "1"}, {"command", "false"}});
  }
  while (is_first() && fact(job, "mpi_size") != "2") {
    ::usleep(1000);
  }
  await_change(comm);
  int size = 0;
  comm = comm_from(job);
  REQUIRE(MPI_Comm_size(comm, &size) == MPI_SUCCESS && size == 2 && MPI_Barrier(comm) == MPI_SUCCESS);
}

/// All ranks race to create a chain of their own, and then to advance it.
void race_to_advance() {
  MPI_Comm all = comm_from(job);
  for (int expected = 0; expected < 2; ++expected) {
    int version = 0;
    const int code =
        MPIX_Session_pset_advance(session(), "team", expected == 0 ? job : "mpi://SELF", expected, &version);
    int winners = code == MPI_SUCCESS ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_INT, MPI_SUM, all);
    REQUIRE(winners == 1 && version == expected + 1 &&
            (code == MPI_SUCCESS || code == MPIX_ERR_PSET_VERSION));
  }
  MPI_Comm team = comm_from("team");
  REQUIRE((team != MPI_COMM_NULL) == is_first("team") && fact("team@1", "mpi_size") == "3");
  check(comm_from("team@1"), 3, 1);
  int version = 0;
  REQUIRE(MPIX_Session_pset_advance(session(), job, "mpi://SELF", 1, &version) == MPI_ERR_ARG);
  MPI_Barrier(all);
}

int create_from_group(const std::string& set, const Hints& hints = {}) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Group_from_session_pset(session(), set.c_str(), &group);
  const int code = MPI_Comm_create_from_group(group, "shared tag", hints.get(), MPI_ERRORS_RETURN, &comm);
  return code != MPI_SUCCESS ? code : MPI_Barrier(comm);
}

void mismatch_versions() {
  MPI_Comm all = comm_from(job);
  int version = 0;
  if (is_first()) {
    MPIX_Session_pset_advance(session(), "team", job, 0, &version);
    MPIX_Session_pset_advance(session(), "team", job, 1, &version);
    MPI_Comm nobody = MPI_COMM_NULL;
    REQUIRE(create_from_group("team", {{"timeout", "0.01"}}) == MPIX_ERR_TIMEOUT);
    REQUIRE(MPIX_Comm_create_from_pset(session(), "team", "", Hints{{"timeout", "0.01"}}.get(),
                                       MPI_ERRORS_RETURN, &nobody) == MPIX_ERR_TIMEOUT);
  }
  MPI_Barrier(all);
  REQUIRE(create_from_group(is_first() ? "team@1" : "team@2") == MPIX_ERR_PSET_VERSION);
  MPI_Barrier(all);
  REQUIRE(create_from_group("team@1") == MPI_SUCCESS);
  // Disjoint groups share the tag.
  const char* own = is_first() ? "left" : "right";
  MPIX_Session_pset_advance(session(), own, "mpi://SELF", 0, &version);
  REQUIRE(create_from_group(own) == MPI_SUCCESS);
  while (is_first() && fact(job, "mpi_size") != "1") {
    ::usleep(1000);
  }
  REQUIRE(!is_first() || create_from_group("team") == MPIX_ERR_PSET_VERSION);
}

/// The groups are equal, and only one has a version. Then the old rank ends without meeting the next
/// newcomer.
void meet_newcomers() {
  if (!is_newcomer()) {
    REQUIRE(create_from_group(operate(MPIX_PSETOP_GROW, job, {{"mpi_num_procs_add", "1"}}).outputs.at(1)) ==
            MPI_SUCCESS);
    signal_that("met", operate(MPIX_PSETOP_GROW, "mpi://WORLD", {{"mpi_num_procs_add", "1"}}).outputs.at(1));
  } else if (fact("ductile://job@2", "mpi_included") == "True") {
    REQUIRE(create_from_group("ductile://job@2") == MPI_SUCCESS);
  } else {
    REQUIRE(create_from_group(await("met")) == MPIX_ERR_PROC_FAILED);
    std::printf("released\n");
  }
}

Names take_names(char** names, int count) {
  Names taken(names, names + count);
  for (int index = 0; index < count; ++index) {
    std::free(names[index]);
  }
  std::free(static_cast<void*>(names));
  return taken;
}

std::string data_of(std::string coll, std::string set, std::string key) {
  char* keys = key.data();
  MPI_Info data = MPI_INFO_NULL;
  REQUIRE(MPI_Session_get_pset_data(session(), coll.data(), set.data(), &keys, 1, 1, &data) == MPI_SUCCESS);
  return take_value(data, key.c_str());
}

/// As programs for the prototype do it: one rank asks, all find out, and the sets' data leads the newcomers
/// in.
void follow_the_prototype() {
  std::string set = "mpi://WORLD";
  int op = MPI_PSETOP_GROW;
  int count = 0;
  char** names = nullptr;
  if (data_of(set, set, "mpi_dyn") == "True") {
    set = data_of(set, set, "main_pset");
  } else {
    if (char* input = set.data(); is_first()) {
      MPI_Session_dyn_v2a_psetop(session(), &op, &input, 1, &names, &count,
                                 Hints{{"mpi_num_procs_add", "2"}}.get());
      const Names outputs = take_names(names, count);
      MPI_Session_set_pset_data(session(), outputs.at(0).c_str(), Hints{{"main_pset", outputs.at(1)}}.get());
    }
    for (op = MPI_PSETOP_NULL; op == MPI_PSETOP_NULL;) {
      MPI_Request request = MPI_REQUEST_NULL;
      finish(MPI_Session_dyn_v2a_query_psetop_nb(session(), set.data(), set.data(), &op, &names, &count,
                                                 &request),
             request);
    }
    REQUIRE(op == MPI_PSETOP_GROW);
    set = take_names(names, count).at(1);
  }
  REQUIRE(create_from_group(set) == MPI_SUCCESS && data_of(set, set, "mpi_size") == "4");
  if (is_first(set)) {
    MPI_Session_dyn_finalize_psetop(session(), set.data());
  }
  MPI_Session_dyn_v2a_query_psetop(session(), set.data(), set.data(), &op, &names, &count);
  REQUIRE(op == MPI_PSETOP_NULL && count == 0);
  std::printf("joined\n");
}

/// The size goes by the prototype's first key. Of the two leavers, one reads the data and the other does not.
void leave_as_in_the_prototype() {
  std::string set = "mpi://WORLD";
  MPI_Comm comm = comm_from(job);
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  if (rank == 0) {
    const Names outputs = operate(MPIX_PSETOP_SHRINK, set, {{"mpi.op_info.info.num_procs", "2"}}).outputs;
    MPI_Session_set_pset_data(session(), set.data(), Hints{{"next", outputs.at(1)}}.get());
  }
  if (rank != 3) {
    REQUIRE(fact(data_of(set, set, "next"), "mpi_size") == "2");
  }
  MPI_Comm_disconnect(&comm);
  std::printf("parted\n");
}

/// For `ductile resize`. It takes changes until its directory has a file named "stop", except while it has
/// "busy".
void follow_the_job() {
  for (MPI_Comm comm = comm_from(job); comm != MPI_COMM_NULL; comm = comm_from(job)) {
    for (std::array<int, 2> files{}; files[1] != 0 || !has_changed(comm); ::usleep(1000)) {
      files = {::access("stop", F_OK) + 1, ::access("busy", F_OK) + 1};
      MPI_Bcast(files.data(), 2, MPI_INT, 0, comm);
      if (files[0] != 0) {
        return;
      }
      if (files[1] != 0) {
        std::fclose(std::fopen("is busy", "w"));
      }
    }
    MPI_Comm_free(&comm);
  }
}

}  // namespace

int main(int argc, char** argv) {
  session();
  play(argc, argv,
       {{"combine", combine_sets},
        {"bad", refuse_bad_requests},
        {"grow-and-shrink", grow_and_shrink},
        {"replace", replace_everybody},
        {"overtake", shrink_during_a_grow},
        {"outstanding", end_with_a_grow_outstanding},
        {"lose", lose_newcomers},
        {"advance", race_to_advance},
        {"mismatch", mismatch_versions},
        {"meet", meet_newcomers},
        {"prototype", follow_the_prototype},
        {"prototype-leavers", leave_as_in_the_prototype},
        {"follow", follow_the_job}});
  return MPI_Session_finalize(&session());
}
