ductile_layer(agent USES control)
