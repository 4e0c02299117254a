// The solver behind `ExactGP`. Its definition is in cholesky.hpp.
#pragma once

#include <memory>

#include "gpstack/inference/regression/solver.hpp"

namespace gpstack::detail {

/// A blank solver that factorises the whole of C, in O(n³) time and O(n²) memory.
template <Precision T>
std::shared_ptr<const Solver> cholesky_solver();

}  // namespace gpstack::detail
