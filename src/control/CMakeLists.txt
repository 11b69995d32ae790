# Each part includes only from those before it, which tools/check_layers.py checks.
set(FOLDER_ORDER
  protocol     # the messages between ranks, agents and the controller
  routing      # which agent gets an action, and how an agent batches its events
  snapshot     # what a checkpoint keeps of the controller
  core         # what all machines put out, and how the job ends
  membership   # the processes, their sets and their hosts
  quiesce      # bringing communication to rest, and attaching anew
  store        # the catalogue of the in-memory store, and its second copies
  resize       # operations on process sets, spawning, and communicators from sets
  questions    # handing each question to its machine; collective questions, dictionaries and ports
  connections  # ranks that say Hello or hang up, and other jobs
  recovery     # what follows a death: a rollback, going on without the process, or the job's end
  checkpoint   # saving and restoring the job
  hosts        # hosts that are added, lost, evacuated or given back
  .)           # the controller, which joins them

ductile_layer(control USES base os)
