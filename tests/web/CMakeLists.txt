add_executable(web_replay replay.c)
target_link_libraries(web_replay PRIVATE roam::static)
