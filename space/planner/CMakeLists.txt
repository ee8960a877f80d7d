roam_module(planner . roam_cluster roam_world m)
