add_subdirectory(sight)
add_subdirectory(planner)
roam_module(space_core core roam_sight roam_planner roam_cluster)
add_subdirectory(shell)
