// The hot loops, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_LINALG(, double)
GPSTACK_INSTANTIATE_LINALG(, float)
