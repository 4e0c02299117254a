// The models in double, compiled once.
#include "gpstack/models/compiled.hpp"

GPSTACK_INSTANTIATE_MODELS(, double)
