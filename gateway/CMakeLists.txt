roam_module(gateway_core core roam_cluster roam_world roam_token)
