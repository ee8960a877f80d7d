roam_module(cluster . roam_wire roam_proto_cluster)
