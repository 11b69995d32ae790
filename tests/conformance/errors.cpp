#include <array>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include "harness.hpp"

namespace {

struct Raised {
  int times = 0;
  int code = MPI_SUCCESS;
  int object = 0;

  bool operator==(const Raised&) const = default;
};

/// A handler has no argument through which to reach a case's variables.
thread_local Raised raised;

template <class CHandle, int (*ToInteger)(CHandle)>
void record(CHandle* object, int* code, ...) {
  raised = {raised.times + 1, *code, ToInteger(*object)};
}

Raised take_raised() {
  return std::exchange(raised, {});
}

void record_errors_of(MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(record<MPI_Comm, MPI_Comm_toint>, &handler));
  OK(MPI_Comm_set_errhandler(comm, handler));
  OK(MPI_Errhandler_free(&handler));
  CHECK(handler == MPI_ERRHANDLER_NULL);
}

void forgive(MPI_Comm* /*comm*/, int* code, ...) {
  *code = MPI_SUCCESS;
}

std::string string_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = -1;
  OK(MPI_Error_string(code, text.data(), &length));
  CHECK_EQ(static_cast<int>(std::string(text.data()).size()), length);
  return text.data();
}

int class_of(int code) {
  int error_class = -1;
  OK(MPI_Error_class(code, &error_class));
  return error_class;
}

int last_used_code() {
  int* value = nullptr;
  int found = 0;
  OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found));
  CHECK(found);
  return *value;
}

}  // namespace

CASE(each_class_is_its_own_and_has_its_own_text) {
  std::set<std::string> texts;
  // The ABIs differ in what these numbers mean, but each uses them all.
  for (int code = 0; code <= 53; ++code) {
    CHECK_EQ(class_of(code), code);
    CHECK(texts.insert(string_of(code)).second);
  }
  for (const int code : {MPI_ERR_ABI, MPI_ERR_SESSION, MPI_T_ERR_INVALID, MPIX_ERR_PROC_FAILED}) {
    CHECK_EQ(class_of(code), code);
    CHECK(texts.insert(string_of(code)).second);
  }
  CHECK(!texts.contains(""));
}

CASE(the_string_tells_of_this_threads_latest_error) {
  CHECK_EQ(MPI_Send(nullptr, 0, MPI_INT, 0, -77, world.comm), MPI_ERR_TAG);
  CHECK_EQ(MPI_Ssend(nullptr, 0, MPI_INT, 0, -78, world.comm), MPI_ERR_TAG);
  CHECK(string_of(MPI_ERR_TAG).starts_with("Invalid tag: MPI_Ssend: tag is -78"));
  std::thread([] { CHECK_EQ(string_of(MPI_ERR_TAG), "Invalid tag"); }).join();
}

CASE(a_long_message_is_cut) {
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  MPI_Group group = MPI_GROUP_NULL;
  const int code = MPI_Group_from_session_pset(session, std::string(600, 'x').c_str(), &group);
  CHECK(string_of(code).size() == MPI_MAX_ERROR_STRING - 1);
  OK(MPI_Session_finalize(&session));
}

PROCESS_CASE(classes_codes_and_strings_come_and_go) {
  const int last_at_first = last_used_code();
  int added_class = 0;
  int code = 0;
  OK(MPI_Add_error_class(&added_class));
  CHECK(added_class > MPI_ERR_LASTCODE && last_used_code() == added_class);
  OK(MPI_Add_error_code(added_class, &code));
  CHECK(code != added_class && class_of(code) == added_class && class_of(added_class) == added_class);
  CHECK_EQ(string_of(code), "");
  OK(MPI_Add_error_string(code, "first"));
  OK(MPI_Add_error_string(code, "second {}"));
  CHECK_EQ(string_of(code), "second {}");

  FAILS(MPI_ERR_ARG, "codes must be removed first", MPI_Remove_error_class(added_class));
  FAILS(MPI_ERR_ARG, "string must be removed first", MPI_Remove_error_code(code));
  FAILS(MPI_ERR_ARG, "is a class", MPI_Remove_error_code(added_class));
  FAILS(MPI_ERR_ARG, "is a code", MPI_Remove_error_class(code));
  OK(MPI_Remove_error_string(code));
  CHECK_EQ(string_of(code), "");
  FAILS(MPI_ERR_ARG, "has no string", MPI_Remove_error_string(code));
  OK(MPI_Remove_error_code(code));
  OK(MPI_Add_error_string(added_class, "of the class"));
  FAILS(MPI_ERR_ARG, "string must be removed first", MPI_Remove_error_class(added_class));
  OK(MPI_Remove_error_string(added_class));
  OK(MPI_Remove_error_class(added_class));
  FAILS(MPI_ERR_ARG, std::to_string(code).c_str(), MPI_Remove_error_code(code));
  CHECK_EQ(last_used_code(), last_at_first);
}

PROCESS_CASE(predefined_classes_take_codes_but_do_not_change) {
  int code = 0;
  OK(MPI_Add_error_code(MPI_ERR_ROOT, &code));
  CHECK_EQ(class_of(code), MPI_ERR_ROOT);
  FAILS(MPI_ERR_ARG, "string has 513", MPI_Add_error_string(code, std::string(513, 'x').c_str()));
  FAILS(MPI_ERR_ARG, "string is a null", MPI_Add_error_string(code, nullptr));
  OK(MPI_Remove_error_code(code));
  FAILS(MPI_ERR_ARG, "errorcode is MPI_ERR_ROOT", MPI_Add_error_string(MPI_ERR_ROOT, "mine"));
  FAILS(MPI_ERR_ARG, "errorclass is MPI_ERR_ROOT", MPI_Remove_error_class(MPI_ERR_ROOT));
  FAILS(MPI_ERR_ARG, "errorclass is MPI_SUCCESS", MPI_Add_error_code(MPI_SUCCESS, &code));
  FAILS(MPI_ERR_ARG, "errorclass is -5", MPI_Add_error_code(-5, &code));
  FAILS(MPI_ERR_ARG, "errorcode is 9999", MPI_Error_class(9999, &code));
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  FAILS(MPI_ERR_ARG, "errorcode is -1", MPI_Error_string(-1, text.data(), &code));
}

PROCESS_CASE(threads_add_codes_at_once) {
  const auto add_and_remove = [](const std::string& text) {
    for (int round = 0; round < 300; ++round) {
      int code = 0;
      OK(MPI_Add_error_code(MPI_ERR_OTHER, &code));
      OK(MPI_Add_error_string(code, text.c_str()));
      CHECK_EQ(string_of(code), text);
      OK(MPI_Remove_error_string(code));
      OK(MPI_Remove_error_code(code));
    }
  };
  std::thread other(add_and_remove, "theirs");
  add_and_remove("ours");
  other.join();
}

CASE(a_handler_outlives_its_handle_and_is_inherited) {
  record_errors_of(world.comm);
  MPI_Comm copy = MPI_COMM_NULL;
  OK(MPI_Comm_dup(world.comm, &copy));
  CHECK_EQ(MPI_Bcast(nullptr, 0, MPI_INT, -9, copy), MPI_ERR_ROOT);
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_ROOT, MPI_Comm_toint(copy)});
  OK(MPI_Comm_free(&copy));
  for (const int code : {MPI_ERR_OTHER, 12345}) {
    OK(MPI_Comm_call_errhandler(world.comm, code));
    CHECK_EQ(take_raised(), Raised{1, code, MPI_Comm_toint(world.comm)});
  }
}

CASE(every_handler_that_is_got_can_be_freed) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_get_errhandler(world.comm, &handler));
  CHECK(handler == MPI_ERRORS_RETURN);
  OK(MPI_Errhandler_free(&handler));
  FAILS(MPI_ERR_ERRHANDLER, "errhandler is MPI_ERRHANDLER_NULL", MPI_Errhandler_free(&handler));
  record_errors_of(world.comm);
  OK(MPI_Comm_get_errhandler(world.comm, &handler));
  MPI_Errhandler stale = handler;
  OK(MPI_Errhandler_free(&handler));
  FAILS(MPI_ERR_ERRHANDLER, "freed", MPI_Errhandler_free(&stale));
  OK(MPI_Comm_call_errhandler(world.comm, MPI_ERR_OTHER));
  CHECK_EQ(take_raised().times, 1);
}

CASE(a_handler_may_throw) {
  struct Thrower {
    static void handle(MPI_Comm* /*comm*/, int* /*code*/, ...) { throw std::runtime_error("thrown"); }
  };
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(Thrower::handle, &handler));
  OK(MPI_Comm_set_errhandler(world.comm, handler));
  OK(MPI_Errhandler_free(&handler));
  std::string caught;
  try {
    MPI_Send(nullptr, -1, MPI_INT, 0, 0, world.comm);
  } catch (const std::runtime_error& error) {
    caught = error.what();
  }
  CHECK_EQ(caught, "thrown");
}

CASE(a_session_has_a_handler) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Session_create_errhandler(record<MPI_Session, MPI_Session_toint>, &handler));
  MPI_Session session = MPI_SESSION_NULL;
  OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  OK(MPI_Session_set_errhandler(session, handler));
  MPI_Errhandler got = MPI_ERRHANDLER_NULL;
  OK(MPI_Session_get_errhandler(session, &got));
  CHECK(got == handler);
  OK(MPI_Session_call_errhandler(session, MPI_ERR_OTHER));
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_OTHER, MPI_Session_toint(session)});
  OK(MPI_Session_finalize(&session));
  OK(MPI_Errhandler_free(&got));
  OK(MPI_Errhandler_free(&handler));
}

CASE(a_handler_serves_one_kind_of_object) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Win_create_errhandler(record<MPI_Win, MPI_Win_toint>, &handler));
  FAILS(MPI_ERR_ERRHANDLER, "made for a window", MPI_Comm_set_errhandler(world.comm, handler));
  FAILS(MPI_ERR_ERRHANDLER, "not for a file", MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  OK(MPI_Errhandler_free(&handler));
  FAILS(MPI_ERR_ARG, "comm_errhandler_fn is a null", MPI_Comm_create_errhandler(nullptr, &handler));
}

CASE(a_handler_may_change_the_code_that_the_call_returns) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_Comm_create_errhandler(forgive, &handler));
  OK(MPI_Comm_set_errhandler(world.comm, handler));
  OK(MPI_Errhandler_free(&handler));
  OK(MPI_Send(nullptr, 0, MPI_INT, world.size, 0, world.comm));
}

PROCESS_CASE(errors_of_files_go_to_the_null_file) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  OK(MPI_File_get_errhandler(MPI_FILE_NULL, &handler));
  CHECK(handler == MPI_ERRORS_RETURN);
  OK(MPI_File_create_errhandler(record<MPI_File, MPI_File_toint>, &handler));
  OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  OK(MPI_Errhandler_free(&handler));
  const int null = MPI_File_toint(MPI_FILE_NULL);
  OK(MPI_File_call_errhandler(MPI_FILE_NULL, MPI_ERR_IO));
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_IO, null});
  FAILS(MPI_ERR_FILE, "file is 0x", MPI_File_get_errhandler(MPI_File_fromint(0x7654), &handler));
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_FILE, null});
  MPI_File file = MPI_FILE_NULL;
  FAILS(MPI_ERR_NO_SUCH_FILE, "MPI_File_open",
        MPI_File_open(world.comm, "", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_NO_SUCH_FILE, null});
  OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
}

PROCESS_CASE(unsupported_functions_raise_on_their_communicator_or_on_self) {
  record_errors_of(world.comm);
  record_errors_of(MPI_COMM_SELF);
  MPI_Request request = MPI_REQUEST_NULL;
  FAILS(MPI_ERR_UNSUPPORTED_OPERATION, "MPIX_Isend_enqueue",
        MPIX_Isend_enqueue(nullptr, 0, MPI_INT, 0, 0, world.comm, &request));
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_UNSUPPORTED_OPERATION, MPI_Comm_toint(world.comm)});
  FAILS(MPI_ERR_UNSUPPORTED_OPERATION, "MPIX_Waitall_enqueue", MPIX_Waitall_enqueue(0, nullptr, nullptr));
  CHECK_EQ(take_raised(), Raised{1, MPI_ERR_UNSUPPORTED_OPERATION, MPI_Comm_toint(MPI_COMM_SELF)});
  int count = 0;
  CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_EQ(take_raised().times, 0);
  OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
}

CASE(stale_handles_are_refused_after_others_take_their_place) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Info info = MPI_INFO_NULL;
  OK(MPI_Comm_dup(world.comm, &comm));
  OK(MPI_Info_create(&info));
  MPI_Comm stale_comm = comm;
  MPI_Info stale_info = info;
  OK(MPI_Comm_free(&comm));
  int number = 0;
  for (int round = 0; round < 300; ++round) {
    OK(MPI_Info_free(&info));
    OK(MPI_Info_create(&info));
    FAILS(MPI_ERR_INFO, "freed", MPI_Info_get_nkeys(stale_info, &number));
  }
  FAILS(MPI_ERR_COMM, "freed", MPI_Comm_rank(stale_comm, &number));
  FAILS(MPI_ERR_INFO, "freed", MPI_Info_free(&stale_info));
  OK(MPI_Info_free(&info));
}

CASE(garbage_and_handles_of_another_kind_are_refused) {
  MPI_Op op = MPI_OP_NULL;
  OK(MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &op));
  int number = 0;
  // Open MPI numbers the predefined handles of each kind from 0, and turns an unknown number into null.
  const bool is_open_mpi = MPI_Comm_toint(MPI_COMM_WORLD) == 0;
  for (const int bad : {0, 1, -1, 1023, 1024, 0x12345678, MPI_Op_toint(MPI_SUM), MPI_Op_toint(op)}) {
    if (is_open_mpi && bad >= 0 && bad < 100) {
      continue;
    }
    FAILS(MPI_ERR_COMM, "comm is ", MPI_Comm_rank(MPI_Comm_fromint(bad), &number));
    FAILS(MPI_ERR_INFO, "info is ", MPI_Info_get_nkeys(MPI_Info_fromint(bad), &number));
    FAILS(MPI_ERR_TYPE, "datatype is ", MPI_Send(&number, 1, MPI_Type_fromint(bad), 0, 0, world.comm));
    FAILS(MPI_ERR_SESSION, "session is ", MPI_Session_call_errhandler(MPI_Session_fromint(bad), 1));
    FAILS(MPI_ERR_ERRHANDLER, "errhandler is ",
          MPI_Comm_set_errhandler(world.comm, MPI_Errhandler_fromint(bad)));
    MPI_Request request = MPI_Request_fromint(bad);
    FAILS(MPI_ERR_REQUEST, "request is ", MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  FAILS(MPI_ERR_COMM, is_open_mpi ? "comm is 0x0" : "comm is 0x12345678",
        MPI_Comm_rank(MPI_Comm_fromint(0x12345678), &number));
  OK(MPI_Op_free(&op));
}

CASE(the_last_code_is_a_class) {
  int error_class = 0;
  OK(MPI_Error_class(MPI_ERR_LASTCODE, &error_class));
  CHECK_EQ(error_class, MPI_ERR_LASTCODE);
}
