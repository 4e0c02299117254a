// error: -ffast-math deletes the checks for NaN
#define __FAST_MATH__ 1  // NOLINT(bugprone-reserved-identifier): as the flag does
#include "gpstack/core/types.hpp"
