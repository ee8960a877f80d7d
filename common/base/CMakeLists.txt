roam_module(base .)
