// `roam check`: loads a world file, and says what it holds or what is wrong with it.
#pragma once

// argv[0] is "check". Returns the exit status.
int command_check(int argc, char **argv);
