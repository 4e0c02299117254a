// Minimises Branin's and Hartmann's functions by expected improvement, starting from two random points.
// An argument, Branin or Hartmann-6, picks one of them.
#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>
#include <numbers>
#include <random>
#include <string>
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

/// E max(best − f, 0) = (best − μ) Φ(z) + σ φ(z) with z = (best − μ) / σ. Its gradient is φ(z) ∇σ − Φ(z) ∇μ.
Candidate expected_improvement(Predictor& predictor, const Vector& x, double best) {
  Prediction at;
  Slopes slopes;
  predictor.gradient(x, at, slopes);
  const double sigma = std::sqrt(at.epistemic(0));
  if (sigma == 0) return {x, 0, Vector::Zero(x.size())};
  const double z = (best - at.mean(0)) / sigma;
  const double cdf = std::erfc(-z / std::numbers::sqrt2) / 2;
  const double pdf = std::exp(-z * z / 2) / std::sqrt(2 * pi);
  return {x, sigma * (z * cdf + pdf), (pdf / (2 * sigma) * slopes.variance - cdf * slopes.mean).transpose()};
}

/// Climbs the expected improvement from the best point so far, and from the most promising of many random ones.
Vector next_point(const Problem& problem, Predictor predictor, const Vector& leader, double best,
                  std::mt19937& random) {
  std::vector<Candidate> starts(500);
  for (Candidate& start : starts) start = expected_improvement(predictor, problem.random_point(random), best);
  std::ranges::sort(starts, std::greater{}, &Candidate::value);
  starts.resize(5);
  starts.push_back(expected_improvement(predictor, leader, best));

  const Vector width = problem.upper - problem.lower;
  for (Candidate& here : starts) {
    double stride = 0.05;  // a share of the box
    for (int step = 0; step < 100 && stride > 1e-5; ++step) {
      const Vector move = stride * width.cwiseProduct(width.cwiseProduct(here.gradient).stableNormalized());
      const Vector x = (here.x + move).cwiseMax(problem.lower).cwiseMin(problem.upper);
      const Candidate next = expected_improvement(predictor, x, best);
      stride *= next.value > here.value ? 1.5 : 0.5;
      if (next.value > here.value) here = next;
    }
  }
  return std::ranges::max(starts, {}, &Candidate::value).x;
}

/// The lowest value found.
double minimise(const Problem& problem, unsigned seed) {
  std::mt19937 random(seed);
  Matrix X(problem.evaluations, problem.lower.size());
  Vector y(problem.evaluations);
  ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{}};
  for (Index n = 0; n < problem.evaluations; ++n) {
    if (n < 2) {
      X.row(n) = problem.random_point(random);
    } else {
      gp.fit(X.topRows(n), y.head(n));
      Index leader = 0;
      const double best = y.head(n).minCoeff(&leader);
      X.row(n) = next_point(problem, Predictor(gp), X.row(leader), best, random);
    }
    y(n) = problem.function(X.row(n));
  }
  return y.minCoeff();
}

}  // namespace

int main(int argc, char** argv) {
  const Problem problems[] = {{"Branin", branin, Vector{{-5, 0}}, Vector{{10, 15}}, 5 / (4 * pi), 40},
                              {"Hartmann-6", hartmann, Vector::Zero(6), Vector::Ones(6), -3.32236801141551, 80}};
  if (argc > 1 && std::ranges::count(problems, argv[1], &Problem::name) == 0) {
    std::cerr << "usage: bayesian_optimisation [Branin | Hartmann-6]\n";
    return 2;
  }
  std::cout.precision(2);
  for (const Problem& problem : problems) {
    if (argc > 1 && problem.name != argv[1]) continue;
    std::vector<double> gaps(10);
    for (unsigned seed = 0; seed < gaps.size(); ++seed) gaps[seed] = minimise(problem, seed) - problem.minimum;
    std::ranges::sort(gaps);
    std::cout << problem.name << ", " << problem.evaluations
              << " evaluations, ten seeds: the median gap to the minimum is " << (gaps[4] + gaps[5]) / 2 << "\n ";
    for (const double gap : gaps) std::cout << ' ' << gap;
    std::cout << '\n';
  }
}
