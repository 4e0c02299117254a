// The solver of `NeighbourGP`, compiled once.
#include "gpstack/compiled.hpp"

GPSTACK_INSTANTIATE_NEIGHBOURS()
