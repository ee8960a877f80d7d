roam_module(wire . roam_world roam_proto_client)
