// gpstack: exact, series, nearest-neighbour and deep Gaussian processes. Files (io.hpp), models from text
// (runtime.hpp), MPI (mpi.hpp) and tools.hpp are opt-in.
#pragma once

#include "gpstack/core/hide_macros.inc"

#include "gpstack/inference/common/check_gradients.hpp"
#include "gpstack/kernels/all.hpp"
#include "gpstack/likelihoods/all.hpp"
#include "gpstack/means/basic.hpp"
#include "gpstack/means/function.hpp"
#include "gpstack/models/any_model.hpp"
#include "gpstack/models/deep_gp.hpp"
#include "gpstack/models/exact_gp.hpp"
#include "gpstack/models/instantiations.hpp"
#include "gpstack/models/latent_gp.hpp"
#include "gpstack/models/neighbour_gp.hpp"
#include "gpstack/models/predictor.hpp"
#include "gpstack/models/progress_bar.hpp"
#include "gpstack/models/series_gp.hpp"

#include "gpstack/core/restore_macros.inc"
