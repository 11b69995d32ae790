#include "os/stack_walk.hpp"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <exception>
#include <utility>

namespace ductile::os {

extern "C" void ductile_diversion();

namespace {

using Escape = void (*)();
[[gnu::tls_model("initial-exec")]] constinit thread_local Escape diverted_to = nullptr;

using ObjectVisitor = FunctionRef<void(std::string_view path, CodeRange range)>;

void for_each_object(ObjectVisitor visit) {
  const auto each = [](dl_phdr_info* object, std::size_t /*size*/, void* visitor) {
    CodeRange range{UINTPTR_MAX, 0};
    for (int index = 0; index < object->dlpi_phnum; ++index) {
      if (const auto& segment = object->dlpi_phdr[index]; segment.p_type == PT_LOAD) {
        range.start = std::min(range.start, object->dlpi_addr + segment.p_vaddr);
        range.end = std::max(range.end, object->dlpi_addr + segment.p_vaddr + segment.p_memsz);
      }
    }
    (*static_cast<ObjectVisitor*>(visitor))(object->dlpi_name, range);
    return 0;
  };
  ::dl_iterate_phdr(each, &visit);
}

struct Walk {
  std::uintptr_t limit;
  FunctionRef<bool(std::uintptr_t)> is_safe;
  bool has_begun;
  bool has_reached_limit = false;
  std::uintptr_t last_stack = 0;
  /// Each frame is inspected one step late, because only its caller's stack pointer shows whether it holds
  /// the limit.
  struct Frame {
    bool is_safe;
    void** return_slot;
  };
  bool has_frame = false;
  Frame frame{};
  bool is_callee_safe = true;
  StackInspection inspection{.is_clear = true};

  void inspect_frame() {
    if (!frame.is_safe) {
      inspection = {};
    } else if (!is_callee_safe) {
      inspection.return_slot = frame.return_slot;
    }
    is_callee_safe = frame.is_safe;
  }

  /// For each frame the unwinder gives its stack pointer as it made its call.
  _Unwind_Reason_Code step(_Unwind_Context* context) {
    int is_interrupted = 0;
    const std::uintptr_t code = ::_Unwind_GetIPInfo(context, &is_interrupted);
    const std::uintptr_t stack = ::_Unwind_GetCFA(context);
    has_begun = has_begun || is_interrupted != 0;
    if (!has_begun) {
      return _URC_NO_REASON;
    }
    // A thread that is leaving frames by an exception or a jump may show a stack that goes in a circle.
    if (stack <= std::exchange(last_stack, stack)) {
      return _URC_END_OF_STACK;
    }
    if (has_frame && stack > limit) {
      has_reached_limit = true;
      return _URC_END_OF_STACK;
    }
    if (has_frame) {
      inspect_frame();
    }
    // The unwinder cannot see past a diverted return. The frames beyond it were found safe when it was
    // diverted.
    if (code == reinterpret_cast<std::uintptr_t>(&ductile_diversion)) {
      has_reached_limit = true;
      return _URC_END_OF_STACK;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
    void** slot = reinterpret_cast<void**>(stack) - 1;
    has_frame = true;
    frame = {is_safe(code), is_interrupted == 0 && holds(slot, code) ? slot : nullptr};
    return _URC_NO_REASON;
  }

  static bool holds(void* const* slot, std::uintptr_t code) {
    return reinterpret_cast<std::uintptr_t>(*slot) == code;
  }
};

}  // namespace

extern "C" {

[[gnu::used]] void ductile_follow_diversion() {
  diverted_to();
}

/// An exception that comes out of the diverted call ends here, once it has unwound that call's frames.
[[gnu::used]] _Unwind_Reason_Code ductile_catch_diverted(int /*version*/, _Unwind_Action actions,
                                                         _Unwind_Exception_Class /*kind*/,
                                                         _Unwind_Exception* exception,
                                                         _Unwind_Context* /*context*/) {
  if ((actions & _UA_CLEANUP_PHASE) != 0) {
    ::_Unwind_DeleteException(exception);
    diverted_to();
  }
  return _URC_HANDLER_FOUND;
}
}

#if defined(__x86_64__)
// The unwinder looks a return address up by the byte before it.
asm(R"(
  .pushsection .text
  .cfi_startproc
  .cfi_personality 0x1b, ductile_catch_diverted
  .cfi_undefined rip
  nop
  .globl ductile_diversion
  .hidden ductile_diversion
ductile_diversion:
  andq $-16, %rsp
  call ductile_follow_diversion
  .cfi_endproc
  .popsection
)");
#endif

CodeRange object_holding(const void* code) {
  CodeRange found;
  for_each_object([&](std::string_view /*path*/, CodeRange range) {
    found = range.contains(reinterpret_cast<std::uintptr_t>(code)) ? range : found;
  });
  return found;
}

std::vector<CodeRange> objects_named(std::initializer_list<std::string_view> prefixes) {
  std::vector<CodeRange> found;
  for_each_object([&](std::string_view path, CodeRange range) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); })) {
      found.push_back(range);
    }
  });
  return found;
}

void prepare_to_inspect_from_signals() {
  inspect_stack(nullptr, false, [](std::uintptr_t) { return true; });
}

StackInspection inspect_stack(const void* limit, bool from_signal,
                              FunctionRef<bool(std::uintptr_t)> is_safe) {
  // While an exception lands, the unwinder rewrites the stack.
  if (std::uncaught_exceptions() > 0 && from_signal) {
    return {};
  }
  Walk walk{reinterpret_cast<std::uintptr_t>(limit), is_safe, !from_signal};
  ::_Unwind_Backtrace(
      [](_Unwind_Context* context, void* state) { return static_cast<Walk*>(state)->step(context); }, &walk);
  return walk.has_reached_limit ? walk.inspection : StackInspection{};
}

void divert_return([[maybe_unused]] void** return_slot, void (*escape)()) {
  diverted_to = escape;
#if defined(__x86_64__)
  *return_slot = reinterpret_cast<void*>(&ductile_diversion);
#endif
}

}  // namespace ductile::os
