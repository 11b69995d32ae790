#include "image/hooks/hooks.hpp"

#include "image/hooks/clocks.hpp"
#include "image/hooks/credentials.hpp"
#include "image/hooks/deadlines.hpp"
#include "image/hooks/mutexes.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/hooks/sleeps.hpp"
#include "image/hooks/system_calls.hpp"
#include "image/hooks/thread_ids.hpp"
#include "image/hooks/timer_creation.hpp"
#include "image/hooks/timers.hpp"

namespace ductile::image {

void redirect_time_and_ids() {
  std::vector<Redirection> redirections;
  add_clock_redirections(redirections);
  add_credential_redirections(redirections);
  add_deadline_redirections(redirections);
  add_mutex_redirections(redirections);
  add_process_id_redirections(redirections);
  add_sleep_redirections(redirections);
  add_system_call_redirection(redirections);
  add_thread_redirections(redirections);
  add_timer_creation_redirections(redirections);
  add_timer_redirections(redirections);
  redirect(redirections);
}

}  // namespace ductile::image
