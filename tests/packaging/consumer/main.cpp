// The other half. It includes gpstack too, so that a definition that is not inline fails to link.
#include <gpstack/automatic.hpp>
#include <gpstack/gpstack.hpp>
#include <gpstack/io.hpp>
#include <gpstack/runtime.hpp>
#include <gpstack/tools.hpp>
#include <iostream>

Eigen::MatrixXd fitted_mean(const Eigen::MatrixXd& X, const Eigen::VectorXd& y);

int main() {
#ifdef WITHOUT_FIT
  // CMake must have brought OpenMP, without which there is one thread.
  gpstack::set_threads(2);
  return gpstack::threads() == 2 ? 0 : 1;
#else
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(40, 0.0, 6.0);
  const Eigen::VectorXd truth = x.array().sin();
  Eigen::VectorXd y = truth;
  for (Eigen::Index row = 0; row < y.size(); ++row) y(row) += row % 2 == 0 ? 0.1 : -0.1;

  // A fit must lie nearer to the sine than its data do.
  const double error = (fitted_mean(x, y).col(0) - truth).norm() / (y - truth).norm();
  std::cout << "error of the fit, relative to the noise: " << error << '\n';
  return error < 0.5 ? 0 : 1;
#endif
}
