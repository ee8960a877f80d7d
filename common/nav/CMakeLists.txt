roam_module(nav . roam_world)
