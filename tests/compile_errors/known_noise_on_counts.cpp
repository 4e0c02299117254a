// error: known noise (Observed) needs a likelihood with Gaussian noise
#include "gpstack/gpstack.hpp"

void train(gpstack::DeepGP<gpstack::RBF, gpstack::ZeroMean, gpstack::Poisson>& model, const gpstack::Matrix& x) {
  model.fit(x, gpstack::Observed{x, x});
}
