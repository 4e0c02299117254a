// Draws a problem from a family, and compares its default fit with the best of many starts.
#pragma once

#include <cmath>
#include <limits>
#include <string_view>
#include <vector>

#include "support/problem_families.hpp"

namespace gpstack::test::problems {

struct Rows {
  Matrix x{};
  /// E[y | x]
  Vector expected{};
  Vector y{};
};

struct Problem {
  std::string_view family{};
  Truth truth{};
  Rows train{};
  Rows test{};
  /// As a share of the deviation of f.
  double noise{};
};

inline double deviation_of(const Vector& v) { return std::sqrt((v.array() - v.mean()).square().mean()); }

/// Even rows are a grid in one column, and a Latin hypercube in more.
inline Matrix draw_inputs(const Truth& truth, Index rows, bool even, Random& random) {
  Matrix x(rows, truth.columns);
  for (Index d = 0; d < x.cols(); ++d) {
    const std::uint64_t order = random.bits();
    for (Index i = 0; i < rows; ++i) {
      const auto place = static_cast<double>(d == 0 ? i : detail::permuted(i, rows, order));
      const double u = even ? place / static_cast<double>(rows - 1) : random.uniform();
      x(i, d) = truth.design == Design::clusters ? 0.05 * u + 0.475 * std::floor(2.999 * u) : u;
    }
  }
  return x;
}

/// The number of arrivals of a Poisson process in unit time.
inline double draw_count(double rate, Random& random) {
  double count = -1;
  for (double left = rate; left > 0; left += std::log(random.uniform())) ++count;
  return count;
}

inline Rows draw_rows(const Truth& truth, const Matrix& x, double noise, Random& random) {
  Rows rows{x, Vector(x.rows()), Vector(x.rows())};
  for (Index i = 0; i < x.rows(); ++i) {
    const double f = truth.f(x.row(i));
    if (truth.response == Response::label) {
      rows.expected(i) = 1 / (1 + std::exp(-f));
      rows.y(i) = random.uniform() < rows.expected(i) ? 1 : 0;
    } else if (truth.response == Response::count) {
      rows.expected(i) = std::exp(f);
      rows.y(i) = draw_count(rows.expected(i), random);
    } else {
      rows.expected(i) = f;
      rows.y(i) = f + noise * random.normal();
    }
  }
  return rows;
}

/// Problem `number` of a family. Successive numbers go through the sizes, with 1,000 or 2,000 rows once in twenty.
inline Problem draw_problem(const Family& family, Index number) {
  Random random(detail::key_of(number, family.name.size(), family.name.front(), family.name.back()));
  std::vector<Index> sizes{6, 10, 15, 25, 40, 60, 100, 150, 250, 400};
  std::erase_if(sizes, [&](Index size) { return size < family.least_rows; });
  const Index large = random.below(4) == 0 ? 2000 : 1000;
  const Index rows = number % 20 == 19 ? large : sizes[static_cast<std::size_t>(number) % sizes.size()];

  Problem problem{family.name, family.draw(random, static_cast<double>(rows))};
  Truth& truth = problem.truth;
  if (!truth.kernel) {
    truth.kernel = [choice = random.below(4)](const Parameter& lengthscale) -> AnyKernel {
      if (choice < 2) return RBF{lengthscale};
      return choice == 2 ? AnyKernel(Matern52{lengthscale}) : AnyKernel(Matern32{lengthscale});
    };
  }
  const Matrix test_x = draw_inputs(truth, 400, false, random);
  problem.noise = random.below(4) == 0 ? 0 : log_between(random, 0.01, 0.4);
  const double noise = problem.noise * deviation_of(draw_rows(truth, test_x, 0, random).expected);
  problem.train = draw_rows(truth, draw_inputs(truth, rows, random.below(2) == 0, random), noise, random);
  problem.test = draw_rows(truth, test_x, noise, random);
  if (truth.design == Design::stray_row) problem.train.x(random.below(rows)) = log_between(random, 30, 1e8);
  return problem;
}

struct Outcome {
  double objective{-std::numeric_limits<double>::infinity()};
  /// The RMSE against E[y | x] on new rows, as a share of that of the best constant.
  double error{};
  /// Of 95% intervals on new rows; 1 for labels.
  double coverage{1};
  double seconds{};
  std::vector<std::string> warnings{};

  /// It has clearly less evidence than the other, and predicts clearly worse.
  bool is_lost_to(const Outcome& best) const {
    return objective < best.objective - 1 && error > 1.1 * best.error + 0.005;
  }
  bool is_silently_overconfident() const { return coverage < 0.7 && warnings.empty(); }
  bool is_good() const { return error < 0.3 && coverage >= 0.85; }
};

/// Fits the problem with this kernel, after `prepare` has had the model, and scores it on the test rows.
template <class Prepare>
Outcome fit_and_score(const Problem& problem, const AnyKernel& kernel, const Prepare& prepare) {
  const auto run = [&]<Likelihood L>(const L& likelihood) {
    ExactGP gp{kernel, ConstantMean{}, likelihood};
    prepare(gp);
    const FitReport report = gp.fit(problem.train.x, problem.train.y);
    const Rows& test = problem.test;
    const double squared_error = (gp.predict(test.x).mean - test.expected).array().square().mean();
    Outcome outcome{report.objective, std::sqrt(squared_error) / deviation_of(test.expected), 1, report.seconds,
                    report.warnings};
    if constexpr (!std::same_as<L, Bernoulli>) {
      const Interval interval = gp.interval(test.x);
      const auto inside = interval.lower.array() <= test.y.array() && test.y.array() <= interval.upper.array();
      outcome.coverage = inside.template cast<double>().mean();
    }
    return outcome;
  };
  if (problem.truth.response == Response::real) return run(Gaussian{});
  return problem.truth.response == Response::label ? run(Bernoulli{}) : run(Poisson{});
}

/// With no options.
inline Outcome fit(const Problem& problem) {
  return fit_and_score(problem, problem.truth.kernel({}), [](auto&) {});
}

/// `variance` starts the noise, or for labels and counts the kernel.
inline Outcome fit_from(const Problem& problem, const Parameter& lengthscale, double variance) {
  const char* const name = problem.truth.response == Response::real ? "likelihood.variance" : "kernel.variance";
  return fit_and_score(problem, problem.truth.kernel(lengthscale), [&](auto& gp) { gp.set(name, variance); });
}

/// Values that are given are not searched, so giving the usual ones turns the search off.
inline Outcome fit_from_usual_start(const Problem& problem) {
  return fit_and_score(problem, problem.truth.kernel({}), [&](auto& gp) {
    auto started = gp;
    started.fit(problem.train.x, problem.train.y, {.steps = 0});
    for (const std::string& name : started.parameter_names()) gp.set(name, started.get(name));
  });
}

/// Eight lengthscales from the spacing of the rows to three times their range, each with two variances. With several
/// columns, as many again with a random lengthscale for each. From 1,000 rows, every other start is left out.
inline Outcome best_of_many_starts(const Problem& problem) {
  const Index rows = problem.train.y.size();
  const Index columns = problem.truth.columns;
  const double shortest = (problem.truth.design == Design::clusters ? 0.05 : 1) / static_cast<double>(rows);
  const bool real = problem.truth.response == Response::real;
  const double unit = real ? square(deviation_of(problem.train.y)) : 100;
  Random random(0);
  Outcome best;
  for (int start = 0; start < (columns > 1 ? 32 : 16); start += rows < 1000 ? 1 : 2) {
    Vector lengthscale = Vector::Constant(columns, shortest * std::pow(3 / shortest, std::floor(start / 2.0) / 7));
    for (Index d = 0; d < columns && start >= 16; ++d) lengthscale(d) = log_between(random, 0.03, 10);
    const Outcome outcome = fit_from(problem, lengthscale, unit * (start % 4 % 3 == 0 ? 0.1 : 0.003));
    if (outcome.objective > best.objective) best = outcome;
  }
  return best;
}

}  // namespace gpstack::test::problems
