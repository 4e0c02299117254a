// `AutoGP`, which chooses its solver, kernel and likelihood from the data. docs/automatic.md says how.
#pragma once

#include "gpstack/automatic/auto_gp.hpp"
#include "gpstack/gpstack.hpp"
