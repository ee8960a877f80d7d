roam_module(sight . roam_wire m)
