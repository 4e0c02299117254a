// The solver of `SeriesGP`, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_SERIES()
