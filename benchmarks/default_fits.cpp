// How often a fit with no options is lost, is silently overconfident, or warns without need.
//
//   default_fits [COUNT [FIRST]]
//
// Each family gives COUNT problems (20), numbered from FIRST (0). A problem is fitted three ways: with no options, from
// the usual start alone, and from many starts. The tables go to standard output, and each failure to standard error.
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "support/problem_trials.hpp"

using namespace gpstack;
using namespace gpstack::test::problems;

namespace {

struct Tally {
  int problems{};
  int lost_without_search{};
  int lost{};
  int overconfident{};
  int good{};
  int good_but_warned{};
  double seconds{};
  double seconds_without_search{};

  void add(const Outcome& searched, const Outcome& unsearched, const Outcome& best) {
    ++problems;
    lost_without_search += unsearched.is_lost_to(best);
    lost += searched.is_lost_to(best);
    overconfident += searched.is_silently_overconfident();
    good += searched.is_good();
    good_but_warned += searched.is_good() && !searched.warnings.empty();
    seconds += searched.seconds;
    seconds_without_search += unsearched.seconds;
  }

  void print(std::string_view name) const {
    std::printf("| %s | %d | %d | %d | %d | %d of %d | %.1f |\n", std::string(name).c_str(), problems,
                lost_without_search, lost, overconfident, good_but_warned, good, seconds / seconds_without_search);
    std::fflush(stdout);
  }
};

void report_failure(const Problem& problem, Index number, const Outcome& outcome, const Outcome& best) {
  const bool needless = outcome.is_good() && !outcome.warnings.empty();
  if (!outcome.is_lost_to(best) && !outcome.is_silently_overconfident() && !needless) return;
  std::fprintf(stderr, "%s %td (%td x %td): evidence %.1f (best %.1f), error %.3f (%.3f), coverage %.2f; %s\n",
               std::string(problem.family).c_str(), number, problem.train.x.rows(), problem.train.x.cols(),
               outcome.objective, best.objective, outcome.error, best.error, outcome.coverage,
               outcome.warnings.empty() ? "silent" : outcome.warnings.front().c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Index count = arguments.empty() ? 20 : std::stol(arguments[0]);
  const Index first = arguments.size() < 2 ? 0 : std::stol(arguments[1]);
  std::puts(
      "| Problems | Count | Lost without the search | Lost | Silently overconfident | Good fits that warn | Time |");
  std::puts("|---|---|---|---|---|---|---|");
  Tally all;
  std::map<std::string_view, Tally> by_size;
  for (const Family& family : all_families()) {
    Tally own;
    for (Index number = first; number < first + count; ++number) {
      const Problem problem = draw_problem(family, number);
      const Outcome searched = fit(problem);
      const Outcome unsearched = fit_from_usual_start(problem);
      const Outcome best = best_of_many_starts(problem);
      const Index rows = problem.train.x.rows();
      Tally& size = by_size[rows < 300 ? "6 to 250 rows" : (rows < 1000 ? "400 rows" : "1,000 or 2,000 rows")];
      for (Tally* tally : {&own, &size, &all}) tally->add(searched, unsearched, best);
      report_failure(problem, number, searched, best);
    }
    own.print(family.name);
  }
  for (const auto& [name, tally] : by_size) tally.print(name);
  all.print("all");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
