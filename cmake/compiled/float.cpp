// The models in float, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_MODELS(, float)
