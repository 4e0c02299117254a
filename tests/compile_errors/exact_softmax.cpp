// error: ExactGP takes Gaussian, WarpedGaussian, StudentT, Bernoulli or Poisson; for this likelihood use DeepGP
#include "gpstack/gpstack.hpp"

const gpstack::ExactGP model{gpstack::RBF{}, gpstack::ZeroMean{}, gpstack::Softmax{}};
