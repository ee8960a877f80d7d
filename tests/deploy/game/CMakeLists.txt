# A game that takes the client library, and nothing else, from Roam's repository.
cmake_minimum_required(VERSION 3.22)
project(Game C)

include(FetchContent)
FetchContent_Declare(roam GIT_REPOSITORY ${ROAM_URL} GIT_TAG main)
FetchContent_MakeAvailable(roam)

file(WRITE ${PROJECT_BINARY_DIR}/game.c [[
#include <roam.h>
#include <stdio.h>

int main(void)
{
    roam_config_t config = roam_config_default();
    (void)config;
    puts(roam_version());
}
]])
add_executable(game ${PROJECT_BINARY_DIR}/game.c)
target_link_libraries(game PRIVATE roam::static)
