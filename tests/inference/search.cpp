// A fit with no options finds the basin that a good start would find. Each limit is on the error against the function
// that the data was drawn from.
#include <numbers>

#include "gpstack/gpstack.hpp"
#include "support/numeric.hpp"
#include "support/problem_trials.hpp"

namespace gpstack::test::search {
using namespace numeric;
using problems::wave;

template <class F>
Matrix noisy(const Matrix& x, const F& f, double deviation, std::uint64_t seed = 1) {
  return mapped(x, f) + affine(normals(x.rows(), 1, seed), deviation);
}

template <IsModel M, class F>
double error_at(const M& model, const Matrix& x, const F& f) {
  return rms_gap(model.predict(x).mean, mapped(x, f));
}

/// Of a default RBF fit, at points between the rows.
template <class F>
double default_error(const Matrix& x, const F& f, double deviation) {
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  gp.fit(x, noisy(x, f, deviation));
  return error_at(gp, affine(rows_from(x, 0, x.rows() - 2), 1, 0.37 * (x(1) - x(0))), f);
}

inline double sales(double month) { return 100 + 0.8 * month + 20 * wave(month / 12); }

TEST_CASE("wiggles are not taken for noise") {
  CHECK(default_error(grid(30, 0, 5), wave, 0) < 0.02);
  CHECK(default_error(grid(120, 0, 119), sales, 2) < 2);
  const auto rippled = [](double x) { return std::sin(x) + 0.2 * std::sin(25 * x); };
  CHECK(default_error(grid(300, 0, 10), rippled, 0.02) < 0.03);
}

TEST_CASE("detail that a sample of the rows is too sparse for is found on a patch") {
  CHECK(default_error(grid(900, 0, 150), [](double x) { return wave(x) + x / 50; }, 0.05) < 0.06);
}

TEST_CASE("one stray input does not set the lengthscale") {
  for (const double stray : {6e3, -6e9}) {
    Matrix x = grid(60, 0, 6);
    x(59) = stray;
    CHECK(default_error(x, [](double t) { return std::sin(2 * t); }, 0.05) < 0.05);
  }
}

TEST_CASE("one stray target is taken for noise, and reported") {
  const Matrix x = affine(uniforms(100, 1, 4), 2);
  Matrix y = noisy(x, wave, 0.1);
  y(0) += 10;
  ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{}};
  CHECK(gp.fit(x, y).warns(Warning::stray_targets));
  // A spike through the stray would need a lengthscale near the rows' spacing of 0.02.
  CHECK(gp.get("kernel.lengthscale")(0) > 0.1);
}

TEST_CASE("one fast column is found among idle ones") {
  const Matrix x = uniforms(350, 6, 1);
  const Matrix f = mapped(column_of(x, 4), [](double t) { return wave(9 * t); });
  ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
  gp.fit(rows_from(x, 0, 150), rows_from(f, 0, 150) + affine(normals(150, 1, 2), 0.1));
  CHECK(rms_gap(gp.predict(rows_from(x, 150, 200)).mean, rows_from(f, 150, 200)) < 0.1);
}

TEST_CASE("a period settles on the fundamental, though its second harmonic is the strongest") {
  int wrong = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Matrix x = affine(uniforms(80, 1, seed), 20);
    const double period = 2 + static_cast<double>(seed) / 20;
    const auto f = [period](double t) {
      return 0.4 * wave(t / period) + wave(2 * t / period + 0.16) + 0.6 * wave(3 * t / period + 0.25);
    };
    ExactGP gp{Periodic{}, ConstantMean{}, Gaussian{}};
    gp.fit(x, noisy(x, f, 0.1, 100 + seed));
    wrong += std::abs(gp.get("kernel.period")(0) / period - 1) > 0.02;
  }
  CHECK(wrong <= 1);
}

TEST_CASE("a spectral mixture keeps the trend, and holds between evenly spaced rows") {
  const auto f = [](double t) { return 0.03 * t + wave(t / 11); };
  const Matrix t = grid(100, 0, 99);
  int bad = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    ExactGP gp{SpectralMixture{}, ConstantMean{}, Gaussian{}};
    gp.fit(t, noisy(t, f, 0.2, seed));
    bad += error_at(gp, grid(45, 100, 111), f) > 0.3;
  }
  CHECK(bad <= 1);
}

TEST_CASE("classes in ten stripes are found by exact and deep models") {
  const Matrix x = uniforms(550, 1, 3);
  const Matrix labels = mapped(x, [](double t) { return wave(5 * t + 0.25) > 0; });
  const auto error_rate = [&](auto gp) {
    gp.fit(rows_from(x, 0, 150), rows_from(labels, 0, 150));
    return 1 - evaluate(gp, rows_from(x, 150, 400), rows_from(labels, 150, 400)).accuracy;
  };
  CHECK(error_rate(ExactGP{RBF{}, ConstantMean{}, Bernoulli{}}) < 0.15);
  CHECK(error_rate(DeepGP{RBF{}, ConstantMean{}, Bernoulli{}, {.depth = 1, .inducing = 30}}) < 0.15);
}

TEST_CASE("a deep model finds a season, under Gaussian and heavy-tailed noise") {
  const Matrix x = grid(120, 0, 119);
  const auto error = [&](auto gp) {
    gp.fit(x, noisy(x, sales, 2), {.steps = 600});
    return error_at(gp, x, sales);
  };
  // A fit that loses the season is wrong by 20 / √2.
  CHECK(error(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 40}}) < 3);
  CHECK(error(DeepGP{RBF{}, ConstantMean{}, StudentT{}, {.depth = 1, .inducing = 40}}) < 3);
}

TEST_CASE("outliers do not hide a season from heavy-tailed noise") {
  const Matrix x = grid(360, 0, 359);
  const auto daily = [](double hour) { return 10 + 2 * std::sin(std::numbers::pi * hour / 12); };
  Matrix many = noisy(x, daily, 0.2);
  Matrix one = many;
  for (Index i = 5; i < x.rows(); i += 37) many(i) += 50;
  one(150) = -9999;
  for (const Matrix& y : {many, one}) {
    const auto error = [&](auto gp) {
      CHECK(gp.fit(x, y).warnings.empty());
      return error_at(gp, grid(359, 0.5, 358.5), daily);
    };
    // Between the rows, a fit that loses the season is wrong by √2, and straight lines through clean rows by 0.14.
    CHECK(error(SeriesGP{Matern52{}, ConstantMean{}, StudentT{}}) < 0.13);
    CHECK(error(SeriesGP{Matern52{} + Matern12{}, ConstantMean{}, StudentT{}}) < 0.13);
    SeriesGP stiff{Matern52{.lengthscale = fixed(1e4)}, ConstantMean{}, StudentT{}};
    CHECK(stiff.fit(x, y).warns(Warning::structured_residuals));
  }
}

TEST_CASE("what the user gives is where the fit starts, and what is fixed stays") {
  const Matrix x = grid(120, 0, 119);
  const Matrix y = noisy(x, sales, 2);
  // The season needs a lengthscale near 4, which only a search could reach from 200.
  ExactGP given{RBF{.lengthscale = 200.0}, ConstantMean{}, Gaussian{}};
  CHECK(given.fit(x, y).warns(Warning::structured_residuals));
  CHECK(given.get("kernel.lengthscale")(0) > 50);

  ExactGP held{RBF{.lengthscale = fixed(200.0)} + RBF{}, ConstantMean{}, Gaussian{fixed(4.0)}};
  held.fit(x, y);
  CHECK(held.get("kernel.0.lengthscale")(0) == 200);
  CHECK(held.get("likelihood.variance")(0) == 4);
  CHECK(error_at(held, x, sales) < 2);

  ExactGP within{RBF{.lengthscale = bounded({}, 30, 60)}, ConstantMean{}, Gaussian{}};
  within.fit(x, y);
  CHECK(within.get("kernel.lengthscale")(0) >= 30);
}

TEST_CASE("a loop that refits on growing data is not trapped by its first rows") {
  const Matrix x = affine(uniforms(96, 1, 5), 8);
  const Matrix y = noisy(x, wave, 0.05);
  for (const FitOptions& options : {FitOptions{}, FitOptions{.steps = 40}}) {
    ExactGP gp{RBF{}, ConstantMean{}, Gaussian{}};
    for (Index rows = 3; rows <= 96; rows *= 2) gp.fit(rows_from(x, 0, rows), rows_from(y, 0, rows), options);
    CHECK(error_at(gp, grid(100, 0.5, 7.5), wave) < 0.08);
  }
}

TEST_CASE("the search is free of units, and the same on any number of threads") {
  const RestoreSettings restore;
  for (const Index rows : {120, 400}) {
    CAPTURE(rows);
    const Matrix x = affine(uniforms(rows, 1, 7), 119);
    const Matrix y = noisy(x, sales, 2);
    const auto fitted_mean = [&](double x_unit, double y_unit, int thread_count) {
      set_threads(thread_count);
      const Matrix moved = affine(x, x_unit, 1000 * x_unit);
      ExactGP gp{Matern52{}, ConstantMean{}, Gaussian{}};
      gp.fit(moved, affine(y, y_unit));
      return affine(gp.predict(moved).mean, 1 / y_unit);
    };
    const Matrix plain = fitted_mean(1, 1, 1);
    CHECK(gap(fitted_mean(1, 1, 3), plain) == 0);
    CHECK(relative_gap(fitted_mean(1e-7, 1e8, 1), plain) < 1e-4);
  }
}

TEST_CASE("few default fits are lost, overconfident in silence, or warned of without need") {
  int count = 0;
  int lost = 0;
  int overconfident = 0;
  int needless = 0;
  // The first problems of each family are its smallest.
  for (const problems::Family& family : problems::all_families()) {
    for (Index number = 0; number < (family.least_rows < 60 ? 3 : 1); ++number) {
      const problems::Problem problem = problems::draw_problem(family, number);
      const problems::Outcome outcome = problems::fit(problem);
      ++count;
      lost += outcome.is_lost_to(problems::best_of_many_starts(problem));
      overconfident += outcome.is_silently_overconfident();
      needless += outcome.is_good() && !outcome.warnings.empty();
    }
  }
  // At true rates of 1% and 2%, a sample of this size stays within these counts 95 times in 100.
  CAPTURE(count);
  CHECK(lost <= 2);
  CHECK(overconfident <= 4);
  CHECK(needless <= 4);
}

}  // namespace gpstack::test::search
