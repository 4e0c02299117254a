// error: WithGradients needs an ExactGP
#include "gpstack/gpstack.hpp"

void train(gpstack::DeepGP<gpstack::RBF, gpstack::ZeroMean, gpstack::Gaussian>& model, const gpstack::Matrix& x) {
  model.fit(x, gpstack::WithGradients{x.col(0), x});
}
