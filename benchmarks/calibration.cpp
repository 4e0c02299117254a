// How often intervals hold new rows, on four jobs that a plain fit gets wrong.
//
//   calibration [SEEDS [PLOT.svg]]
//
// Each line is the mean over SEEDS simulated problems (20), with 400 new rows each. A classifier has no intervals, so
// its "coverage" at a level is how often the label is right among the rows that it is at least that sure of.
#include <array>
#include <cstdio>
#include <functional>
#include <string>

#include "gpstack/gpstack.hpp"
#include "support/calibration_jobs.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::test::calibration;

namespace {

constexpr std::array levels{0.5, 0.8, 0.95};
using Jobs = std::function<Job(std::uint64_t seed)>;

struct Result {
  Vector coverage = Vector::Zero(3);
  double log_likelihood{};
  double rmse{};
  double seconds{};
};

double coverage_of(const AnyModel& gp, const Job& job, double level) {
  if (!std::isnan(evaluate(gp, job.test_x.topRows(1), job.test_y.topRows(1)).accuracy)) {
    const Eigen::ArrayXd right = gp.log_density(job.test_x, job.test_y).array().exp();
    const auto sure = (right.max(1 - right) >= level).count();
    return sure > 0 ? static_cast<double>((right >= level).count()) / static_cast<double>(sure) : 1;
  }
  const Interval range = gp.interval(job.test_x, level);
  return (range.lower.array() <= job.test_y.array() && job.test_y.array() <= range.upper.array())
      .col(job.scored)
      .cast<double>()
      .mean();
}

class Table {
 public:
  explicit Table(std::uint64_t seeds) : seeds_(seeds) {
    std::puts("| Job | Model | 50% | 80% | 95% | Log likelihood | RMSE | Seconds |\n|---|---|---|---|---|---|---|---|");
  }

  Vector add(const std::string& job_name, const Jobs& jobs, const char* model_name, const AnyModel& blank,
             const FitOptions& options = {}) const {
    Result sum;
    for (std::uint64_t seed = 0; seed < seeds_; ++seed) {
      const Job job = jobs(seed);
      AnyModel gp = blank;
      sum.seconds += gp.fit(job.x, job.y, options).seconds;
      sum.log_likelihood += gp.log_density(job.test_x, job.test_y).col(job.scored).mean();
      sum.rmse += std::sqrt((gp.predict(job.test_x).mean - job.test_y).col(job.scored).cwiseAbs2().mean());
      for (Index n = 0; const double level : levels) sum.coverage(n++) += coverage_of(gp, job, level);
    }
    const auto count = static_cast<double>(seeds_);
    sum.coverage /= count;
    std::printf("| %s | %s | %.2f | %.2f | %.2f | %.3f | %.3g | %.2g |\n", job_name.c_str(), model_name,
                sum.coverage(0), sum.coverage(1), sum.coverage(2), sum.log_likelihood / count, sum.rmse / count,
                sum.seconds / count);
    std::fflush(stdout);
    return sum.coverage;
  }

 private:
  std::uint64_t seeds_;
};

template <Likelihood L = Gaussian>
AnyModel exact(const L& likelihood = {}, const ExactOptions& options = {}) {
  return ExactGP{Matern52{}, ConstantMean{}, likelihood, options};
}

}  // namespace

int main(int argc, char** argv) try {
  const Table table(argc > 1 ? std::stoul(argv[1]) : 20);
  examples::Figure figure({.columns = 3, .panel_width = 340, .panel_height = 320});
  const auto draw = [&](std::size_t panel, const char* title, const char* label, const Vector& coverage) {
    const Vector promised{{levels[0], levels[1], levels[2]}};
    figure.panel(panel).title(title).x_axis({"level of the interval"}).y_axis({"share of new rows inside"});
    figure.panel(panel).line(promised, coverage, {label}).scatter(promised, coverage);
  };

  for (const auto& [rows, inputs] : {std::pair<Index, Index>{8, 2}, {10, 10}, {20, 5}, {20, 10}, {50, 10}, {50, 30}}) {
    const Jobs jobs = [n = rows, d = inputs](std::uint64_t seed) { return gaussian_job(n, d, seed); };
    const std::string name = tools::text(rows, " × ", inputs);
    const Vector known = table.add(name, jobs, "plain", exact());
    const Vector averaged = table.add(name, jobs, "16 samples", exact(), {.samples = 16});
    if (rows != 20 || inputs != 10) continue;
    draw(0, "20 rows of 10 inputs", "plain", known);
    draw(0, "20 rows of 10 inputs", "16 samples", averaged);
  }

  const Jobs classes = [](std::uint64_t seed) { return separable_job(100, seed); };
  const Jobs counts = [](std::uint64_t seed) { return counts_job(100, seed); };
  table.add("classes with a gap", classes, "Laplace", exact(Bernoulli{}));
  table.add("classes with a gap", classes, "EP", exact(Bernoulli{}, {.approximation = Approximation::ep}));
  table.add("counts", counts, "Laplace", exact(Poisson{}));
  table.add("counts", counts, "EP", exact(Poisson{}, {.approximation = Approximation::ep}));

  const Jobs prices = [](std::uint64_t seed) { return prices_job(150, seed); };
  const Jobs rainfall = [](std::uint64_t seed) { return rainfall_job(150, seed); };
  draw(1, "Log-normal prices", "plain", table.add("prices", prices, "plain", exact()));
  draw(1, "Log-normal prices", "warped", table.add("prices", prices, "warped", exact(WarpedGaussian{.lower = 0.0})));
  table.add("rainfall", rainfall, "plain", exact());
  table.add("rainfall", rainfall, "warped", exact(WarpedGaussian{.lower = 0.0}));

  const Jobs quiet = [](std::uint64_t seed) { return unlike_job(60, seed); };
  const Jobs costly = [](std::uint64_t seed) { return related_job(60, 10, seed); };
  const AnyModel separate = exact(Gaussian{}, {.outputs = Outputs::separate});
  const AnyModel correlated = exact(Gaussian{}, {.outputs = Outputs::correlated});
  const char* const title = "Smooth beside wiggly";
  draw(2, title, "shared", table.add("smooth beside wiggly", quiet, "shared", exact()));
  draw(2, title, "separate", table.add("smooth beside wiggly", quiet, "separate", separate));
  table.add("smooth beside wiggly", quiet, "correlated", correlated);
  table.add("10 costly beside 60 cheap", costly, "separate", separate);
  table.add("10 costly beside 60 cheap", costly, "correlated", correlated);
  table.add("10 costly beside 60 cheap", costly, "correlated, 16 samples", correlated, {.samples = 16});

  for (std::size_t panel = 0; panel < 3; ++panel) figure.panel(panel).diagonal();
  if (argc > 2) figure.save(argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
