// gpstack: exact and deep Gaussian processes. Files (io.hpp), kernels from text (runtime.hpp) and MPI (mpi.hpp) are
// opt-in.
#pragma once

#include "gpstack/compiled.hpp"
#include "gpstack/kernels/all.hpp"
#include "gpstack/likelihoods/all.hpp"
#include "gpstack/means/basic.hpp"
#include "gpstack/means/function.hpp"
#include "gpstack/models/deep_gp.hpp"
#include "gpstack/models/exact_gp.hpp"
#include "gpstack/models/latent_gp.hpp"
#include "gpstack/models/predictor.hpp"
#include "gpstack/models/progress_bar.hpp"
#include "gpstack/models/scores.hpp"
