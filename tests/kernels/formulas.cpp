// Each kernel against its formula, and its errors.
#include <functional>
#include <numbers>

#include <complex>

#include "kernels/support.hpp"

namespace gpstack::test {
namespace {

using std::numbers::pi;
using Row = Eigen::ArrayXd;

void check_formula(const AnyKernel& kernel, const std::function<double(const Row&, const Row&)>& formula) {
  INFO(kernel.describe());
  const Matrix a = 1.5 * normal_matrix(37, 2, 1);
  const Matrix b = 1.5 * normal_matrix(11, 2, 2);
  Matrix expected(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) expected(i, j) = formula(a.row(i), b.row(j));
  }
  CHECK(frobenius_gap(tile_of(started(kernel, a), a, b), expected) < 1e-13);
}

double scaled_r2(const Row& a, const Row& b) {
  return std::pow((a(0) - b(0)) / 0.8, 2) + std::pow((a(1) - b(1)) / 1.5, 2);
}

std::string start_error(const AnyKernel& kernel, const Matrix& x) {
  return message_of([&] { started(kernel, x); });
}

}  // namespace

TEST_CASE("a shear adds a share of the first column to the second") {
  check_formula(Sheared{RBF{.lengthscale = {0.8, 1.5}, .variance = 2.0}, 0.7}, [](const Row& a, const Row& b) {
    const Row d = a - b;
    return 2 * std::exp(-0.5 * (std::pow(d(0) / 0.8, 2) + std::pow((d(1) + 0.7 * d(0)) / 1.5, 2)));
  });
  CHECK_THAT(start_error(Sheared{RBF{}}, normal_matrix(5, 1, 1)), mentions("at least two input columns"));
  CHECK_THAT(start_error(Sheared{RBF{}, 0.7}, normal_matrix(5, 3, 1)), mentions("it must be 3 x 1"));
  CHECK_THAT(start_error(parse_kernel("sheared(sheared(rbf))"), normal_matrix(5, 2, 1)), mentions("sheared twice"));
}

TEST_CASE("stationary kernels follow their formulas") {
  const auto check = [](const AnyKernel& kernel, double (*profile)(double)) {
    check_formula(kernel, [=](const Row& a, const Row& b) { return 1.3 * profile(std::sqrt(scaled_r2(a, b))); });
  };
  const Parameter lengths{0.8, 1.5};
  check(RBF{lengths, 1.3}, [](double r) { return std::exp(-r * r / 2); });
  check(Matern12{lengths, 1.3}, [](double r) { return std::exp(-r); });
  check(Matern32{lengths, 1.3}, [](double r) { return (1 + std::sqrt(3) * r) * std::exp(-std::sqrt(3) * r); });
  check(Matern52{lengths, 1.3},
        [](double r) { return (1 + std::sqrt(5) * r + 5 * r * r / 3) * std::exp(-std::sqrt(5) * r); });
  check(Matern72{lengths, 1.3}, [](double r) {
    return (1 + std::sqrt(7) * r + 14 * r * r / 5 + 7 * std::sqrt(7) * r * r * r / 15) * std::exp(-std::sqrt(7) * r);
  });
  check(Stationary<CauchyProfile>{lengths, 1.3}, [](double r) { return 1 / (1 + r * r); });
  check(RationalQuadratic{lengths, 1.3, 0.7}, [](double r) { return std::pow(1 + r * r / 1.4, -0.7); });
  check(RationalQuadratic{lengths, 1.3, 1e6}, [](double r) { return std::exp(-1e6 * std::log1p(r * r / 2e6)); });
}

TEST_CASE("an oscillator follows its formula on both sides of critical damping, and through it") {
  for (const double quality : {300.0, 4.0, 0.503, 0.502, 0.5 + 1e-9, 0.5, 0.498, 0.497, 0.1}) {
    CAPTURE(quality);
    // An imaginary η makes the functions hyperbolic.
    const auto along = [&](double periods) {
      const double s = 2 * pi * std::abs(periods);
      const double zeta = 0.5 / quality;
      const std::complex<double> eta = std::sqrt(std::complex<double>((1 - zeta) * (1 + zeta)));
      return std::exp(-zeta * s) * (std::cos(eta * s) + zeta * (quality == 0.5 ? s : std::sin(eta * s) / eta)).real();
    };
    check_formula(Oscillator{{2.2, 1.7}, quality, 1.3}, [&](const Row& a, const Row& b) {
      return 1.3 * along((a(0) - b(0)) / 2.2) * along((a(1) - b(1)) / 1.7);
    });
  }
}

TEST_CASE("the other kernels follow their formulas") {
  check_formula(Periodic{.period = {2.2, 0.7}, .lengthscale = {0.9, 2.0}, .variance = 1.3},
                [](const Row& a, const Row& b) {
                  const double first = std::sin(pi * (a(0) - b(0)) / 2.2) / 0.9;
                  const double second = std::sin(pi * (a(1) - b(1)) / 0.7) / 2.0;
                  return 1.3 * std::exp(-2 * (first * first + second * second));
                });
  check_formula(Linear{.variance = {0.4, 2.0}},
                [](const Row& a, const Row& b) { return 0.4 * a(0) * b(0) + 2 * a(1) * b(1); });
  check_formula(Polynomial{.degree = 3, .lengthscale = 2.0, .variance = 1.3, .offset = 0.5},
                [](const Row& a, const Row& b) { return 1.3 * std::pow(0.5 + (a * b).sum() / 4, 3); });
  check_formula(Constant{.variance = 1.3} + White{}, [](const Row&, const Row&) { return 1.3; });
  check_formula(written_kernel(),
                [](const Row& a, const Row& b) { return 1.5 * std::exp(-0.4 * std::hypot(a(0) - b(0), a(1) - b(1))); });
  check_formula(parse_kernel("spectral_mixture(components=2, variance=[1.3, 0.4], lengthscale=[[0.8, 1.5], [3, 3]],"
                             "frequency=[[0.3, -0.2], [0, 1.1]])"),
                [](const Row& a, const Row& b) {
                  const Row tau = a - b;
                  return 1.3 * std::exp(-scaled_r2(a, b) / 2) * std::cos(2 * pi * (0.3 * tau(0) - 0.2 * tau(1))) +
                         0.4 * std::exp(-(tau * tau).sum() / 18) * std::cos(2 * pi * 1.1 * tau(1));
                });
  check_formula(on({1}, Linear{0.4}) + RBF{{0.8, 1.5}, 1.3} * on({0}, Matern12{3.0}), [](const Row& a, const Row& b) {
    return 0.4 * a(1) * b(1) + 1.3 * std::exp(-scaled_r2(a, b) / 2 - std::abs(a(0) - b(0)) / 3);
  });
  for (const Index order : {0, 1, 2}) {
    check_formula(
        ArcCosine{.order = order, .lengthscale = 0.5, .variance = 1.3, .origin = 0.0}, [=](const Row& a, const Row& b) {
          const double sizes = std::sqrt((1 + 4 * (a * a).sum()) * (1 + 4 * (b * b).sum()));
          const double c = (1 + 4 * (a * b).sum()) / sizes;
          const double t = std::acos(c);
          const double j[] = {pi - t, std::sin(t) + (pi - t) * c, 3 * std::sin(t) * c + (pi - t) * (1 + 2 * c * c)};
          return 1.3 / pi * std::pow(sizes, order) * j[order];
        });
  }
}

TEST_CASE("a coregion kernel is W W' + diag, and refuses anything but an index") {
  const Matrix weights = normal_matrix(3, 2);
  const Matrix indices = Vector::LinSpaced(3, 0, 2);
  const AnyKernel kernel = started(Coregion{.rank = 2, .weights = weights, .variance = {0.1, 0.2, 0.3}}, Matrix(0, 1));
  Matrix expected = weights * weights.transpose();
  expected.diagonal() += Vector::LinSpaced(3, 0.1, 0.3);
  CHECK(frobenius_gap(tile_of(kernel, indices, indices), expected) < 1e-15);
  CHECK(derivatives_of(kernel, indices).bottomRows(3).isZero(0));
  for (const double wrong : {-1.0, 1.5, 3.0, 1e300, double{NAN}}) {
    CHECK_THAT(message_of([&] { tile_of(kernel, Matrix::Constant(1, 1, wrong), indices); }),
               mentions(detail::text("holds ", wrong, "; it must be a whole number from 0 to 2")));
  }
  CHECK_THAT(start_error(Coregion{}, indices / 4), mentions("holds 0.25"));
  CHECK_THAT(start_error(Coregion{}, indices * 1e12), mentions("holds 1e+12"));
  CHECK_THAT(start_error(Coregion{}, kernel_inputs(3)), mentions("on({column}, Coregion{})"));
}

TEST_CASE("white noise is only on the diagonal, even for equal rows") {
  const Matrix x = Matrix::Ones(2, 1);
  const AnyKernel kernel = started(White{.variance = 0.3}, x);
  CHECK(tile_of(kernel, x, x).isZero(0));
  CHECK(covariance_of(kernel, x) == 0.3 * Matrix::Identity(2, 2));
}

TEST_CASE("a wrong shape or setting is named in full") {
  const Matrix x = normal_matrix(5, 2);
  const Parameter three{1.0, 2.0, 3.0};
  CHECK_THAT(start_error(RBF{} + RBF{} * Periodic{.period = three}, x), mentions("kernel.1.1.period has 3 values"));
  CHECK_THAT(start_error(on({0}, Linear{three}), x), mentions("kernel.variance has 3 values, but there is one"));
  CHECK_THAT(start_error(RationalQuadratic{.alpha = three}, x), mentions("kernel.alpha is 3 x 1"));
  CHECK_THAT(start_error(SpectralMixture{.frequency = three}, x), mentions("kernel.frequency is 3 x 1"));
  CHECK_THAT(start_error(ArcCosine{.order = 3}, x), mentions("kernel.order is 3; it must be from 0 to 2"));
  CHECK_THAT(start_error(Polynomial{.degree = 0}, x), mentions("kernel.degree is 0"));
  CHECK_THAT(start_error(RBF{} + on({2}, RBF{}), x),
             mentions("kernel.1: on([2], rbf) selects column 2, but the inputs have 2"));
  CHECK_THAT(start_error(on({-1}, RBF{}), x), mentions("column -1"));
  CHECK_THAT(start_error(on(std::vector<int>{1, 1}, RBF{}), x), mentions("twice"));
  CHECK_THAT(start_error(on({}, RBF{}), x), mentions("no column"));
  const auto warp = [](const Network& map, const Parameter& length = {}) { return Warp{map, AnyKernel(RBF{length})}; };
  CHECK_THAT(start_error(warp({.widths = {4, 0}}), x), mentions("kernel.map.widths is 0"));
  CHECK_THAT(start_error(warp({}), x), mentions("kernel.map.widths is empty"));
  CHECK_THAT(start_error(warp({.widths = {4}}, three), x), mentions("kernel.kernel.lengthscale has 3 values"));
}

}  // namespace gpstack::test
