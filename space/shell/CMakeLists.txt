add_executable(roam-space main.c)
target_link_libraries(roam-space PRIVATE roam_game roam_load roam_node)
