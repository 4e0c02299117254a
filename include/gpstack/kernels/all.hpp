// Every kernel, and their compositions.
#pragma once

#include "gpstack/kernels/any_kernel.hpp"
#include "gpstack/kernels/arc_cosine.hpp"
#include "gpstack/kernels/composition.hpp"
#include "gpstack/kernels/constant.hpp"
#include "gpstack/kernels/coregion.hpp"
#include "gpstack/kernels/function.hpp"
#include "gpstack/kernels/linear.hpp"
#include "gpstack/kernels/matern.hpp"
#include "gpstack/kernels/network.hpp"
#include "gpstack/kernels/on.hpp"
#include "gpstack/kernels/oscillator.hpp"
#include "gpstack/kernels/periodic.hpp"
#include "gpstack/kernels/polynomial.hpp"
#include "gpstack/kernels/rational_quadratic.hpp"
#include "gpstack/kernels/rbf.hpp"
#include "gpstack/kernels/sheared.hpp"
#include "gpstack/kernels/spectral_mixture.hpp"
#include "gpstack/kernels/warp.hpp"

// clang-format off
/// The one list of basic kernels. The parser, the file reader, the compiled library and the tests read it.
#define GPSTACK_FOR_EACH_KERNEL(X) \
  X(RBF) \
  X(Matern12) \
  X(Matern32) \
  X(Matern52) \
  X(Matern72) \
  X(RationalQuadratic) \
  X(Periodic) \
  X(Oscillator) \
  X(Linear) \
  X(Polynomial) \
  X(Constant) \
  X(White) \
  X(SpectralMixture) \
  X(ArcCosine) \
  X(Coregion)
// clang-format on
