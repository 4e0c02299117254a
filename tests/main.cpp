// The entry point of every Catch2 program.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

// Catch2 2 returns the number of failures, and CTest would take 77 of them for a skip.
int main(int argc, char** argv) { return Catch::Session().run(argc, argv) == 0 ? 0 : 1; }
