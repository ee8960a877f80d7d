add_executable(roam-space main.c)
target_link_libraries(roam-space PRIVATE roam_space_core roam_load roam_node)
