ductile_layer(runtime USES undo messaging store)
