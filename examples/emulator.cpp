// Emulates Ishigami's function from 80 runs with their gradients, and finds its Sobol indices. Each function drawn from
// the emulator gives its own indices, and their spread is the doubt that so few runs leave. The
// estimators add an error of their own, of up to 0.005, which all the draws share.
#include <cmath>
#include <iomanip>
#include <iostream>
#include <numbers>

#include "gpstack/gpstack.hpp"

using namespace gpstack;
using std::numbers::pi;

namespace {

/// Halton's sequence on [−π, π], which fills a cube more evenly than random points do.
Matrix halton(Index rows, Index columns) {
  constexpr Index primes[]{2, 3, 5, 7, 11, 13};
  Matrix x = Matrix::Constant(rows, columns, -pi);
  for (Index i = 0; i < rows; ++i) {
    for (Index d = 0; d < columns; ++d) {
      double place = 2 * pi;
      for (Index digits = i + 1; digits > 0; digits /= primes[d])
        x(i, d) += (place /= static_cast<double>(primes[d])) * static_cast<double>(digits % primes[d]);
    }
  }
  return x;
}

/// sin a + 7 sin² b + 0.1 c⁴ sin a
WithGradients simulate(const Matrix& x) {
  const Eigen::ArrayXd a = x.col(0);
  const Eigen::ArrayXd b = x.col(1);
  const Eigen::ArrayXd c = x.col(2);
  const Eigen::ArrayXd gain = 1 + 0.1 * c.square().square();
  Matrix slopes(x.rows(), 3);
  slopes << a.cos() * gain, 7 * (2 * b).sin(), 0.4 * c.cube() * a.sin();
  return {a.sin() * gain + 7 * b.sin().square(), slopes};
}

/// The three first-order indices and then the three total ones, by Jansen's estimators.
Vector sobol_indices(const FunctionDraw& f, const Matrix& a, const Matrix& b) {
  const Eigen::ArrayXd at_a = f(a);
  const Eigen::ArrayXd at_b = f(b);
  const double twice_variance = (at_a - at_a.mean()).square().mean() + (at_b - at_b.mean()).square().mean();
  Vector indices(6);
  for (Index d = 0; d < 3; ++d) {
    Matrix mixed = a;
    mixed.col(d) = b.col(d);
    const Eigen::ArrayXd at_mixed = f(mixed);
    indices(d) = 1 - (at_b - at_mixed).square().mean() / twice_variance;
    indices(3 + d) = (at_a - at_mixed).square().mean() / twice_variance;
  }
  return indices;
}

Vector known_indices() {
  const double of_a = std::pow(1 + 0.1 * std::pow(pi, 4) / 5, 2) / 2;
  const double of_b = 49.0 / 8;
  const double of_a_with_c = 0.08 * std::pow(pi, 8) / 225;
  return Vector{{of_a, of_b, 0, of_a + of_a_with_c, of_b, of_a_with_c}} / (of_a + of_b + of_a_with_c);
}

}  // namespace

int main() {
  const Matrix x = halton(80, 3);
  const WithGradients runs = simulate(x);
  ExactGP values_alone{RBF{}, ConstantMean{}, Gaussian{}};
  auto emulator = values_alone;
  values_alone.fit(x, runs.y);
  std::cout << emulator.fit(x, runs) << '\n';

  const Matrix pairs = halton(8192, 6);
  const Matrix a = pairs.leftCols(3);
  const Matrix b = pairs.rightCols(3);
  const Matrix truth = simulate(b).y;
  std::cout << std::fixed << std::setprecision(3) << "RMSE from values alone " << evaluate(values_alone, b, truth).rmse
            << ", and with gradients " << evaluate(emulator, b, truth).rmse << "\n\n";

  Matrix indices(6, 6);
  for (Index s = 0; const FunctionDraw& f : emulator.sample_functions({.count = indices.cols()}))
    indices.col(s++) = sobol_indices(f, a, b);
  const Vector mean = indices.rowwise().mean();
  const Vector known = known_indices();
  for (Index n = 0; n < 6; ++n) {
    const double deviation = std::sqrt((indices.row(n).array() - mean(n)).square().mean());
    std::cout << (n < 3 ? "first-order" : "total      ") << " index of input " << n % 3 << ": " << std::setw(6)
              << mean(n) << " +- " << deviation << ", known to be " << known(n) << '\n';
  }
  std::cout << "largest error " << (mean - known).cwiseAbs().maxCoeff() << '\n';
}
