// Every likelihood, and the holder through which models use one.
#pragma once

#include "gpstack/likelihoods/any_likelihood.hpp"
#include "gpstack/likelihoods/bernoulli.hpp"
#include "gpstack/likelihoods/gaussian.hpp"
#include "gpstack/likelihoods/heteroscedastic.hpp"
#include "gpstack/likelihoods/poisson.hpp"
#include "gpstack/likelihoods/softmax.hpp"
#include "gpstack/likelihoods/student_t.hpp"
#include "gpstack/likelihoods/warped_gaussian.hpp"

/// The one list of likelihoods, which is read as that of the kernels is.
#define GPSTACK_FOR_EACH_LIKELIHOOD(X) \
  X(Gaussian) X(Heteroscedastic) X(StudentT) X(Poisson) X(Bernoulli) X(Softmax) X(WarpedGaussian)
