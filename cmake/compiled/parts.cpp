// The kernels and likelihoods, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_BUILT_INS()
