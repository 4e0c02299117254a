// error: for a classifier, predict(X).mean holds the probabilities
#include "gpstack/gpstack.hpp"

auto band(const gpstack::ExactGP<gpstack::RBF, gpstack::ZeroMean, gpstack::Bernoulli>& model,
          const gpstack::Matrix& x) {
  return model.interval(x);
}
