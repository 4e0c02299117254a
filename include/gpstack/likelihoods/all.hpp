// Every likelihood, and the holder through which models use one.
#pragma once

#include "gpstack/likelihoods/any_likelihood.hpp"
#include "gpstack/likelihoods/bernoulli.hpp"
#include "gpstack/likelihoods/gaussian.hpp"
#include "gpstack/likelihoods/heteroscedastic.hpp"
#include "gpstack/likelihoods/poisson.hpp"
#include "gpstack/likelihoods/softmax.hpp"
#include "gpstack/likelihoods/student_t.hpp"
