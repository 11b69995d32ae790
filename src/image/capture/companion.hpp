#pragma once

// A *companion* is a process of a rank's tree other than the rank itself: the script around it, a `tee`, a
// worker. It has no link to the agent and no thread of Ductile's. So it saves itself in the handler of the
// doorbell signal (staging.hpp), on whichever thread gets that.

#include "image/capture/capture.hpp"

namespace ductile::image {

/// Call it once, after prepare_process. `agent_variable` is as in a CaptureRequest.
void answer_doorbell(FileWatcher& watcher, char* agent_variable);
void stop_answering_doorbell();

}  // namespace ductile::image
