// A model with layers whose inputs are unknown. The definitions are in verbs.hpp.
#pragma once

#include <string_view>

#include "gpstack/inference/variational/variational.hpp"

namespace gpstack::detail {

/// These are the verbs of `LatentGP`, for a model whose spec has an embedding. It is a template only so that they can
/// be compiled once, in `gpstack::compiled`.
template <class Unused = void>
struct BasicLatent {
  static FitReport fit(Variational& model, const Matrix& y, const FitOptions& options);
  static Marginals embed(const Variational& model, const Matrix& y, std::string_view verb);
  static Prediction predict(const Variational& model, const Marginals& inputs);
  static Prediction impute(const Variational& model, const Matrix& y);
  static Marginals embedding(const Variational& model);
  static Vector relevance(const Variational& model);
  static double elbo(const Variational& model, const Matrix& y, const ElboOptions& options);
  static ObjectiveValue objective(const Variational& model, const Matrix& y, const ElboOptions& options);
};

using Latent = BasicLatent<>;

}  // namespace gpstack::detail
