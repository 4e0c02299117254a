// `AutoGP`, which chooses its solver, kernel and likelihood from the data. docs/automatic.md says how.
#pragma once

#include "gpstack/core/hide_macros.inc"

#include "gpstack/automatic/auto_gp.hpp"
#include "gpstack/gpstack.hpp"

#include "gpstack/core/restore_macros.inc"
