// How near an AutoGP comes to the truth on simulated tables of each kind.
//
//   table_kinds [SEEDS [KIND [ROWS]]]
#include "support/table_kinds.hpp"

#include <cstdio>
#include <string>

#include "gpstack/automatic.hpp"

using namespace gpstack;

int main(int argc, char** argv) try {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 3;
  std::printf("| kind | rows | nats below the truth | coverage | most seconds | last choice |\n");
  for (test::table_kinds::Kind kind : test::table_kinds::all_kinds()) {
    if (argc > 2 && kind.name != argv[2]) continue;
    if (argc > 3) kind.rows = std::stoi(argv[3]);
    double shortfall = 0;
    double coverage = 0;
    double seconds = 0;
    AutoGP gp(kind.options);
    for (int seed = 0; seed < seeds; ++seed) {
      const auto table = kind.simulate(static_cast<std::uint64_t>(seed));
      seconds = std::max(seconds, gp.fit(table.X_train, table.y_train).seconds);
      const Scores scores = evaluate(gp, table.X_test, table.y_test);
      shortfall += (table.ceiling - scores.log_likelihood) / seeds;
      coverage += scores.coverage / seeds;
    }
    std::printf("| %s | %td × %td | %.2f | %.3f | %.1f | %s |\n", kind.name.c_str(), kind.rows, kind.inputs, shortfall,
                coverage, seconds, gp.description().c_str());
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
