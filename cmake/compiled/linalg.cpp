// The hot loops, compiled once.
#include "gpstack/models/instantiations.hpp"

GPSTACK_INSTANTIATE_LINALG(, double)
GPSTACK_INSTANTIATE_LINALG(, float)
