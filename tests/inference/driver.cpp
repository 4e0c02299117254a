// The one loop behind every fit, run on a method that follows a script.
#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::driver {
using namespace numeric;

/// Each run takes two steps, and then ends with its score and its reason.
class Scripted final : public detail::Method {
 public:
  explicit Scripted(std::vector<std::pair<double, Stop>> runs) : runs_(std::move(runs)) {}

  Index prepare(bool) override { return std::ssize(runs_); }
  void begin_run(std::optional<Index>) override { left_ = 2; }
  bool run_is_done() const override { return left_ == 0; }
  Step step(double& objective) override {
    objective = static_cast<double>(--left_);
    return Step::taken;
  }
  Stop end_run(bool) override {
    const auto [score, stop] = runs_[detail::to_size(journal.run)];
    journal.offer(score);
    return stop;
  }
  void finish(bool, FitReport& report) override { report.objective = journal.best_score.value_or(0); }

 private:
  std::vector<std::pair<double, Stop>> runs_;
  Index left_{};
};

TEST_CASE("the report speaks of the run that was kept, and counts the steps of all") {
  for (const auto& [kept, other] :
       {std::pair{Stop::converged, Stop::step_limit}, {Stop::step_limit, Stop::converged}}) {
    Scripted method({{1, other}, {5, kept}, {std::nan(""), other}, {3, other}});
    const FitReport report = detail::drive(method, false, {});
    CHECK(report.objective == 5);
    CHECK(report.stop == kept);
    CHECK(report.converged == (kept == Stop::converged));
    CHECK(report.steps == 8);
  }
}

TEST_CASE("a deep fit with restarts reports the bound of the model that it leaves") {
  const Sample s = smooth_sample(60, 2);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    DeepGP gp{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 5}};
    const double reported = gp.fit(s.x, s.y, {.steps = 20, .restarts = 3, .seed = seed}).objective;
    CHECK_THAT(reported, WithinRel(gp.elbo(s.x, s.y), 1e-10));
  }
}

}  // namespace gpstack::test::driver
