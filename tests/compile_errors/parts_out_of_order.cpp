// error: Kernel<
#include "gpstack/gpstack.hpp"

using Swapped = gpstack::ExactGP<gpstack::ZeroMean, gpstack::RBF, gpstack::Gaussian>;
