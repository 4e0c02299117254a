// The models in float, compiled once.
#include "gpstack/models/compiled.hpp"

GPSTACK_INSTANTIATE_MODELS(, float)
