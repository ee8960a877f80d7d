# A game that takes the client library, and nothing else, from Roam's repository.
cmake_minimum_required(VERSION 3.22)
project(Game C)

include(FetchContent)
FetchContent_Declare(roam GIT_REPOSITORY ${ROAM_URL} GIT_TAG main)
FetchContent_MakeAvailable(roam)

add_executable(game game.c)
target_link_libraries(game PRIVATE roam::static)
