roam_module(world . roam_base)
