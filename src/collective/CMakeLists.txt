ductile_layer(collective USES messaging)
set(FOLDER_ORDER
  schedule    # the steps of one collective, and the means to plan and run them
  algorithms  # each algorithm, written once as a schedule
  .)          # the collectives, which choose among the algorithms
