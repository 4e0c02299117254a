// Minimises Branin's and Hartmann's functions. It chooses points by log expected improvement, and now and then as the
// minimum of a function drawn from the posterior, under a GP that averages over its parameters.
//
//   bayesian_optimisation [Branin | Hartmann-6] [FIRST_SEED]
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <numbers>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gpstack/gpstack.hpp"

using namespace gpstack;
using std::numbers::pi;

namespace {

struct Problem {
  std::string name;
  std::function<double(const Vector&)> function;
  Vector lower;
  Vector upper;
  double minimum;
  Index evaluations;

  Vector random_point(std::mt19937& random) const {
    const Vector share = Vector::NullaryExpr(lower.size(), [&] { return static_cast<double>(random()) * 0x1p-32; });
    return lower + share.cwiseProduct(upper - lower);
  }
};

double branin(const Vector& x) {
  const double valley = x(1) - 5.1 * x(0) * x(0) / (4 * pi * pi) + 5 * x(0) / pi - 6;
  return valley * valley + 10 * (1 - 1 / (8 * pi)) * std::cos(x(0)) + 10;
}

double hartmann(const Vector& x) {
  static const Vector depth{{1, 1.2, 3, 3.2}};
  static const Matrix steepness{
      {10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, 0.05, 10, 0.1, 14}};
  static const Matrix centre{{0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886},
                             {0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991},
                             {0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650},
                             {0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381}};
  const Vector distance = steepness.cwiseProduct((centre.rowwise() - x.transpose()).cwiseAbs2()).rowwise().sum();
  return -(depth.array() * (-distance).array().exp()).sum();
}

struct Candidate {
  Vector x{};
  double value{};
  Vector gradient{};
};

/// What is maximised to choose the next point.
using Acquisition = std::function<Candidate(const Vector&)>;

/// log E max(best − f, 0) = log σ + log h(z), with h = φ(z) + z Φ(z) and z = (best − μ) / σ (Ament et al. 2023). The
/// improvement itself underflows over most of the box, where its logarithm still points the way.
Candidate log_expected_improvement(Predictor& predictor, const Vector& x, double best) {
  Prediction at;
  Slopes slopes;
  predictor.gradient(x, at, slopes);
  const double sigma = std::sqrt(at.epistemic(0));
  if (sigma == 0) return {x, -HUGE_VAL, Vector::Zero(x.size())};
  const double z = (best - at.mean(0)) / sigma;
  const double log_pdf = -z * z / 2 - std::log(2 * pi) / 2;
  // Φ and h are divided by φ below zero, and far out those ratios come from their asymptotic series.
  const double unit = z < 0 ? log_pdf : 0;
  const double pdf = std::exp(log_pdf - unit);
  const double cdf = z < -30 ? (1 / (z * z) - 1) / z : std::erfc(-z / std::numbers::sqrt2) / 2 * std::exp(-unit);
  const double h = z < -30 ? (1 - 3 / (z * z)) / (z * z) : pdf + z * cdf;
  const Vector gradient = (pdf / (2 * sigma) * slopes.variance - cdf * slopes.mean).transpose() / (sigma * h);
  return {x, std::log(sigma * h) + unit, gradient};
}

/// Thompson sampling: the lower a drawn function is, the better.
Candidate depth_of(const FunctionDraw& f, const Vector& x) {
  Vector value;
  Matrix jacobian;
  f.gradient(x, value, jacobian);
  return {x, -value(0), -jacobian.transpose()};
}

/// Climbs from the best point so far, and from the most promising of many random ones.
Candidate maximise(const Acquisition& acquisition, const Problem& problem, const Vector& leader, std::mt19937& random) {
  std::vector<Candidate> starts(100);
  for (Candidate& start : starts) start = acquisition(problem.random_point(random));
  std::ranges::sort(starts, std::greater{}, &Candidate::value);
  starts.resize(3);
  starts.push_back(acquisition(leader));

  const Vector width = problem.upper - problem.lower;
  for (Candidate& here : starts) {
    double stride = 0.05;  // a share of the box
    for (int step = 0; step < 50 && stride > 1e-4; ++step) {
      const Vector move = stride * width.cwiseProduct(width.cwiseProduct(here.gradient).stableNormalized());
      const Candidate next = acquisition((here.x + move).cwiseMax(problem.lower).cwiseMin(problem.upper));
      stride *= next.value > here.value ? 1.5 : 0.5;
      if (next.value > here.value) here = next;
    }
  }
  return std::ranges::max(starts, {}, &Candidate::value);
}

using Surrogate = ExactGP<Matern52, ConstantMean, Gaussian>;

/// One descent from a few random points, with a model of its own. A model that has seen the bottom of one basin is sure
/// that the rest of the box is flat, so a fresh one finds another basin sooner. It sees the function with the earlier
/// basins filled in, as far as their models are sure of them.
class Descent {
 public:
  Descent(const Problem& problem, std::mt19937& random, const std::vector<Descent>& earlier)
      : problem_(&problem), random_(&random) {
    for (const Descent& other : earlier) known_.emplace_back(other.gp_, other.rim_);
  }

  /// Spends one evaluation.
  void step() {
    const Vector x = gp_.rows() < problem_->lower.size() + 2 ? problem_->random_point(*random_) : next_point();
    const double y = problem_->function(x);
    double filled = y;
    for (const auto& [model, rim] : known_) {
      const Marginals f = model.predict_f(x.transpose());
      if (f.mean(0) + std::sqrt(f.variance(0)) < rim) filled = std::max(filled, std::min(rim, y + rim - f.mean(0)));
    }
    gp_.add(x.transpose(), Vector{{filled}});
    if (gp_.samples() == 0) rim_ = gp_.training_targets().mean();
    lowest = std::min(lowest, y);
    if (filled < best_) {
      best_ = filled;
      leader_ = x;
    }
  }

  /// Whether it expects to gain little beside the depth that it has reached. A model of a few rows expects that too
  /// soon.
  bool has_settled() const { return quiet_steps_ >= 3 && gp_.rows() >= 4 * problem_->lower.size(); }

  double lowest{HUGE_VAL};

 private:
  Vector next_point() {
    if (gp_.samples() == 0 || gp_.rows() % 3 == 0)
      gp_.fit(gp_.training_inputs(), gp_.training_targets(), {.seed = (*random_)(), .samples = 8});
    if (gp_.rows() % 8 == 7) {
      const FunctionDraw f = gp_.sample_functions({.seed = (*random_)()})[0];
      return maximise([&](const Vector& x) { return depth_of(f, x); }, *problem_, leader_, *random_).x;
    }
    Predictor predictor(gp_);
    const Candidate next = maximise([&](const Vector& x) { return log_expected_improvement(predictor, x, best_); },
                                    *problem_, leader_, *random_);
    quiet_steps_ = next.value < std::log(0.003 * (rim_ - best_)) ? quiet_steps_ + 1 : 0;
    return next.x;
  }

  const Problem* problem_;
  std::mt19937* random_;
  /// The functions have no noise, and a model of a few rows would take their detail for some.
  Surrogate gp_{{}, {}, {fixed(1e-6)}};
  /// The mean value of the random points, to which later descents fill this basin.
  double rim_{};
  std::vector<std::pair<Surrogate, double>> known_;
  double best_{HUGE_VAL};
  Vector leader_;
  int quiet_steps_{};
};

/// Returns the lowest value found. Descents follow each other, and the best gets the last evaluations.
double minimise(const Problem& problem, unsigned seed) {
  constexpr Index last_evaluations = 20;
  std::mt19937 random(seed);
  std::vector<Descent> descents;
  for (Index n = 0; n < problem.evaluations - last_evaluations; ++n) {
    if (descents.empty() || descents.back().has_settled()) {
      Descent next(problem, random, descents);
      descents.push_back(std::move(next));
    }
    descents.back().step();
  }
  Descent& winner = *std::ranges::min_element(descents, {}, &Descent::lowest);
  for (Index n = 0; n < last_evaluations; ++n) winner.step();
  return winner.lowest;
}

}  // namespace

int main(int argc, char** argv) {
  const Problem problems[] = {{"Branin", branin, Vector{{-5, 0}}, Vector{{10, 15}}, 5 / (4 * pi), 40},
                              {"Hartmann-6", hartmann, Vector::Zero(6), Vector::Ones(6), -3.32236801141551, 150}};
  if (argc > 1 && std::ranges::count(problems, argv[1], &Problem::name) == 0) {
    std::cerr << "usage: bayesian_optimisation [Branin | Hartmann-6] [FIRST_SEED]\n";
    return 2;
  }
  const auto seed = static_cast<unsigned>(argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0);
  std::cout.precision(2);
  for (const Problem& problem : problems) {
    if (argc > 1 && problem.name != argv[1]) continue;
    std::vector<double> gaps(10);
    for (unsigned n = 0; n < gaps.size(); ++n) gaps[n] = minimise(problem, seed + n) - problem.minimum;
    std::ranges::sort(gaps);
    std::cout << problem.name << ", " << problem.evaluations
              << " evaluations, ten seeds: the median gap to the minimum is " << (gaps[4] + gaps[5]) / 2
              << "; seeds within 0.01: " << std::ranges::lower_bound(gaps, 0.01) - gaps.begin() << "\n ";
    for (const double gap : gaps) std::cout << ' ' << gap;
    std::cout << '\n';
  }
}
