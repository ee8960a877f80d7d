roam_module(view . roam_wire)
