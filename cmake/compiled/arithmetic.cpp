// The solvers and the layers in both precisions, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_MODELS(, double)
GPSTACK_INSTANTIATE_MODELS(, float)
