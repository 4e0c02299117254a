// The models in double, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_MODELS(, double)
