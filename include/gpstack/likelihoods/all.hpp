// Every likelihood, and the holder through which models use one.
#pragma once

#include "gpstack/likelihoods/any_likelihood.hpp"
#include "gpstack/likelihoods/gaussian.hpp"
