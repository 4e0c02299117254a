// How compositions share a variance, and where periods start.
#include "kernels/support.hpp"

namespace gpstack::test {
namespace {

/// Each variance at the start, when 8 is asked for. A star marks those that are held.
std::string starting_variances(const AnyKernel& fresh) {
  const AnyKernel kernel = started(fresh, normal_matrix(5, 1), {}, 8);
  std::string found;
  for (const detail::Named& entry : detail::parameters_of(kernel)) {
    if (!entry.name.ends_with("variance")) continue;
    found += detail::text(entry.name.substr(0, entry.name.size() - 9), '=', (*entry.parameter)(),
                          entry.learned() ? " " : "* ");
  }
  return found;
}

/// A curved trend and two seasons with noise, at unsorted times in [0, 30] of which a tenth repeat.
std::pair<Matrix, Vector> seasonal_series(Index rows, double noise) {
  detail::Random random(4);
  Matrix x(rows, 1);
  Vector y(rows);
  for (Index i = 0; i < rows; ++i) {
    const double t = x(i) = i % 10 == 9 ? x(i - 1) : 30 * random.uniform();
    y(i) = 0.05 * t * t + 2 * std::sin(detail::two_pi * t / 2.3) + 0.7 * std::sin(detail::two_pi * t / 0.9) +
           noise * random.normal();
  }
  return {x, y};
}

}  // namespace

TEST_CASE("sums and products flatten, also through AnyKernel") {
  const AnyKernel pair = RBF{} + Linear{};
  const Sum sum = pair + (White{} + AnyKernel(RBF{} * Periodic{}) * pair);
  CHECK(sum.terms().size() == 4);
  CHECK(sum.describe() == "rbf + linear + white + rbf * periodic * (rbf + linear)");
  CHECK(sum.terms()[3].as<Product>()->factors().size() == 3);
}

TEST_CASE("a sum's features are those of its terms, side by side") {
  const Matrix x = normal_matrix(6, 2);
  const AnyKernel kernel = started(Periodic{} + White{} + Linear{}, x);
  Scratch scratch;
  const View<double> all = features_of<double>(kernel, x, scratch);
  Index column = 0;
  for (const AnyKernel& term : kernel.as<Sum>()->terms()) {
    const View<double> own = features_of<double>(term, x, scratch);
    for (Index d = 0; d < own.cols; ++d) CHECK(std::equal(own.col(d), own.col(d) + 6, all.col(column++)));
  }
  CHECK(column == kernel.feature_count());
}

TEST_CASE("terms share the variance, and one factor carries it") {
  CHECK(starting_variances(RBF{} + Matern32{}) == "0=4 1=4 ");
  CHECK(starting_variances(RBF{} * Periodic{} * Constant{}) == "0=8 1=1* 2=1* ");
  CHECK(starting_variances(RBF{} * Periodic{.variance = 3.0}) == "0=1* 1=3 ");
  CHECK(starting_variances(written_kernel() * RBF{}) == "1=8 ");
  CHECK(starting_variances((RBF{} + White{}) * Periodic{}) == "0.0=4 0.1=4 1=1* ");
  CHECK(starting_variances(Periodic{} * (RBF{} + Constant{})) == "0=8 1.0=1* 1.1=1 ");
  CHECK(starting_variances(Periodic{} * (RBF{} + Constant{3.0})) == "0=1* 1.0=4 1.1=3 ");
  CHECK(starting_variances(RBF{} * on({0}, RBF{} * RBF{} + RBF{} * Constant{})) ==
        "0=8 1.0.0=1* 1.0.1=1* 1.1.0=1 1.1.1=1* ");
}

TEST_CASE("identical terms start differently") {
  const Matrix x = kernel_inputs(12);
  for (const char* expression :
       {"rbf", "rational_quadratic", "periodic", "periodic(period=1)", "polynomial", "arc_cosine", "spectral_mixture",
        "on([3], coregion)", "on([0], rbf * rbf)", "warp(network(widths=[2]), rbf)"}) {
    INFO(expression);
    const AnyKernel term = parse_kernel(expression);
    const AnyKernel kernel = started(term + term + term, x);
    const std::vector<AnyKernel>& terms = kernel.as<Sum>()->terms();
    for (std::size_t n = 0; n < 3; ++n) {
      CHECK(frobenius_gap(tile_of(terms[n], x, x), tile_of(terms[(n + 1) % 3], x, x)) > 0.01);
    }
  }
}

TEST_CASE("periods start from the spectrum, under a trend and noise, and twins take the next peak") {
  for (const auto& [rows, noise] : {std::pair{400, 0.0}, {400, 0.3}, {20'000, 1.0}}) {
    INFO(rows << " rows, noise " << noise);
    const auto [x, y] = seasonal_series(rows, noise);
    AnyKernel kernel = started(Periodic{} * RBF{} + Periodic{} * RBF{} + SpectralMixture{.components = 2}, x, y);
    // Within a tenth of a cycle over the whole span.
    CHECK_THAT(30 / parameter_of(kernel, "0.0.period")(), WithinAbs(30 / 2.3, 0.1));
    CHECK_THAT(30 / parameter_of(kernel, "1.0.period")(), WithinAbs(30 / 0.9, 0.1));
    CHECK_THAT(30 * parameter_of(kernel, "2.frequency")(0), WithinAbs(30 / 2.3, 0.1));
    CHECK_THAT(30 * parameter_of(kernel, "2.frequency")(1), WithinAbs(30 / 0.9, 0.1));
  }
}

TEST_CASE("the period of a sawtooth is its fundamental, and a few noisy cycles are enough") {
  const Matrix x = Vector::LinSpaced(300, 0, 10);
  AnyKernel saw = started(Periodic{}, x, x.unaryExpr([](double t) { return std::fmod(t, 1.3); }));
  CHECK_THAT(parameter_of(saw, "period")(), WithinRel(1.3, 0.01));
  AnyKernel slow =
      started(Periodic{}, x, (x * detail::two_pi / 3.1).array().sin().matrix() + 0.4 * normal_matrix(300, 1));
  CHECK_THAT(parameter_of(slow, "period")(), WithinRel(3.1, 0.05));
  AnyKernel limited =
      started(Periodic{.period = bounded({}, 2, 3)}, x, x.unaryExpr([](double t) { return std::sin(9 * t); }));
  CHECK(parameter_of(limited, "period")() == 2);
}

}  // namespace gpstack::test
