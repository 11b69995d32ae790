#include "mpi/tools/event_calls.hpp"

#include <cstring>

#include "mpi/binding/addresses.hpp"
#include "mpi/info/info.hpp"
#include "mpi/object/handles.hpp"
#include "mpi/tools/event_types.hpp"
#include "mpi/tools/tools.hpp"

namespace ductile::mpi {
namespace {

using tools::EventRegistration;

int elements_of(const tools::ToolEvent& event) {
  return item_count(tools::event_types()[number(event.news.kind)].elements);
}

}  // namespace

void t_event_handle_alloc(int index, void* /*object*/, const Info* /*hints*/, Token& registration) {
  tools::entry_at(tools::event_types(), index);
  registration = the_tools->new_token();
  the_tools->events.add(registration, static_cast<runtime::JobEvent::Kind>(index));
}

void t_event_handle_free(Token registration, void* data, const EventFreeFunction& function) {
  the_tools->events.remove(registration, [=] {
    if (function) {
      function(registration, constant::t_cb_require_none, data);
    }
  });
}

// No hint changes how events are delivered, so none is kept or reported.

void t_event_handle_set_info(Token registration, const Info* /*hints*/) {
  the_tools->events.change(registration, [](EventRegistration& /*valid*/) {});
}

void t_event_handle_get_info(Token registration, HandleOf<Info>& hints) {
  t_event_handle_set_info(registration, nullptr);
  hints = publish(make_ref<Info>());
}

void t_event_callback_set_info(Token registration, int /*safety*/, const Info* hints) {
  t_event_handle_set_info(registration, hints);
}

void t_event_callback_get_info(Token registration, int /*safety*/, HandleOf<Info>& hints) {
  t_event_handle_get_info(registration, hints);
}

void t_event_register_callback(Token registration, int safety, const Info* /*hints*/, void* data,
                               EventFunction function) {
  the_tools->events.change(registration, [&](EventRegistration& changed) {
    changed.callbacks.erase(safety);
    if (function) {
      changed.callbacks[safety] = {std::move(function), data};
    }
  });
}

void t_event_set_dropped_handler(Token registration, EventDroppedFunction function) {
  the_tools->events.change(registration,
                           [&](EventRegistration& changed) { changed.on_dropped = std::move(function); });
}

void t_event_read(Token instance, int index, void* buffer) {
  const tools::ToolEvent event = the_tools->events.current(instance);
  if (index < 0 || index >= elements_of(event)) {
    fail(tools::code::invalid_index, "element_index is {}, and the event has {} elements", index,
         elements_of(event));
  }
  std::memcpy(require_non_null(buffer, "buffer"), &event.news.values[index], sizeof(int));
}

void t_event_copy(Token instance, void* buffer) {
  const tools::ToolEvent event = the_tools->events.current(instance);
  std::memcpy(require_non_null(buffer, "buffer"), event.news.values.data(), elements_of(event) * sizeof(int));
}

void t_event_get_timestamp(Token instance, Count& timestamp) {
  timestamp = the_tools->events.current(instance).time;
}

void t_event_get_source(Token instance, int& source) {
  the_tools->events.current(instance);
  source = tools::job_source;
}

}  // namespace ductile::mpi
