// Fitting and the other verbs of the models, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_VERBS()
