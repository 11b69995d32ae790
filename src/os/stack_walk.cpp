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
      // Linux may leave a gap between the loader's code and its data, and map small libraries there.
      const auto& segment = object->dlpi_phdr[index];
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
        range.start = std::min(range.start, object->dlpi_addr + segment.p_vaddr);
        range.end = std::max(range.end, object->dlpi_addr + segment.p_vaddr + segment.p_memsz);
      }
    }
    (*static_cast<ObjectVisitor*>(visitor))(object->dlpi_name, range);
    return 0;
  };
  ::dl_iterate_phdr(each, &visit);
}

const auto diversion = reinterpret_cast<std::uintptr_t>(&ductile_diversion);

#if defined(__x86_64__)
/// A call has pushed its return address, `code`.
ReturnSlot find_return_slot(_Unwind_Context* /*caller*/, std::uintptr_t code, std::uintptr_t stack) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  auto* place = reinterpret_cast<std::uintptr_t*>(stack) - 1;
  return *place == code ? ReturnSlot{place, diversion} : ReturnSlot{};
}
#else
/// As a function signs its return address, with the first or the second key. A processor without pointer
/// authentication passes over these instructions.
std::uintptr_t sign(std::uintptr_t code, std::uintptr_t stack, bool with_second_key) {
  register std::uintptr_t pointer asm("x17") = code;
  register std::uintptr_t modifier asm("x16") = stack;
  asm("cbnz %w2, 1f\n hint 8\n b 2f\n1: hint 10\n2:"
      : "+r"(pointer)
      : "r"(modifier), "r"(int{with_second_key}));
  return pointer;
}

/// Each function keeps its return address where it likes: in its frame, or in a register, which a signal's
/// frame then holds. A context of GCC's unwinder starts with the place of each register.
ReturnSlot find_return_slot(_Unwind_Context* caller, std::uintptr_t code, std::uintptr_t stack) {
  constexpr int link_register = 30;
  std::uintptr_t* place = reinterpret_cast<std::uintptr_t**>(caller)[link_register];
  if (place < __builtin_frame_address(0) || reinterpret_cast<std::uintptr_t>(place) >= stack) {
    return {};
  }
  // A signature has few bits, so several ways may give the same word. They must then agree on the diversion.
  ReturnSlot slot = *place == code ? ReturnSlot{place, diversion} : ReturnSlot{};
  for (const bool with_second_key : {false, true}) {
    if (*place == sign(code, stack, with_second_key)) {
      if (slot && slot.diversion != sign(diversion, stack, with_second_key)) {
        return {};
      }
      slot = {place, sign(diversion, stack, with_second_key)};
    }
  }
  return slot;
}
#endif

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
    ReturnSlot return_slot;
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
    if (code == diversion) {
      has_reached_limit = true;
      return _URC_END_OF_STACK;
    }
    has_frame = true;
    frame = {is_safe(code), is_interrupted == 0 ? find_return_slot(context, code, stack) : ReturnSlot{}};
    return _URC_NO_REASON;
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
#define DUCTILE_LAST_FRAME ".cfi_undefined rip\n"
#define DUCTILE_ALIGN_AND_CALL "andq $-16, %rsp\n call "
#else
#define DUCTILE_LAST_FRAME ".cfi_undefined x30\n"
#define DUCTILE_ALIGN_AND_CALL "bl "
#endif

// The unwinder looks a return address up by the byte before it.
asm(".pushsection .text\n.balign 4\n.cfi_startproc\n.cfi_personality 0x1b, "
    "ductile_catch_diverted\n" DUCTILE_LAST_FRAME
    "nop\n.globl ductile_diversion\n.hidden ductile_diversion\nductile_diversion:\n" DUCTILE_ALIGN_AND_CALL
    "ductile_follow_diversion\n.cfi_endproc\n.popsection");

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

void divert_return(ReturnSlot return_slot, void (*escape)()) {
  diverted_to = escape;
  *return_slot.place = return_slot.diversion;
}

}  // namespace ductile::os
