// The half of a user's program that fits a model.
#include <gpstack/gpstack.hpp>

Eigen::MatrixXd fitted_mean(const Eigen::MatrixXd& X, const Eigen::VectorXd& y) {
  gpstack::ExactGP gp{gpstack::RBF{}, gpstack::ConstantMean{}, gpstack::Gaussian{}};
  gp.fit(X, y);
  return gp.predict(X).mean;
}
