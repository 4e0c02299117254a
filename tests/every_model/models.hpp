// The models that this folder's tests run over. A new model joins all of them with one line in `subjects`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/runtime.hpp"
#include "support/numeric.hpp"

namespace gpstack::test::every_model {
using namespace numeric;

/// A model with no data, a constant mean and Gaussian noise.
struct Subject {
  std::string name;
  AnyModel blank;
  /// They are enough to learn an easy problem.
  FitOptions options{};
  /// The error of its arithmetic, on values of about 1.
  double rounding{1e-11};
};

/// A series reads column 0 alone, and takes a Matérn kernel in place of an RBF. Other kernels leave it out.
inline std::optional<AnyKernel> kernel_for_series(const AnyKernel& k) {
  std::string expression = k.describe();
  if (expression.find("on(") != std::string::npos) return {};
  for (std::size_t at = 0; (at = expression.find("rbf")) != std::string::npos;) expression.replace(at, 3, "matern72");
  AnyKernel kernel = expression == k.describe() ? k : parse_kernel(expression);
  if (!message_of([&] { SeriesGP{kernel, ZeroMean{}, Gaussian{}}; }).empty()) return {};
  return kernel;
}

inline std::vector<Subject> subjects(const AnyKernel& k) {
  const FitOptions brief{.steps = 200};
  std::vector<Subject> all{
      {"exact", ExactGP{k, ConstantMean{}, Gaussian{}}},
      {"exact in float", ExactGP<AnyKernel, ConstantMean, Gaussian, float>{k}, {}, 1e-4},
      {"neighbours", NeighbourGP{k, ConstantMean{}, Gaussian{}, {.neighbours = 15}}},
      {"sparse", DeepGP{k, ConstantMean{}, Gaussian{}, {.depth = 1, .inducing = 10}}, brief},
      {"deep", DeepGP{k, ConstantMean{}, Gaussian{}, {.depth = 2, .inducing = 10}}, brief},
      {"latent", LatentGP{k, ConstantMean{}, Gaussian{}, {.latent = 2, .depth = 2, .inducing = 10}}, brief},
  };
  if (const auto own = kernel_for_series(k)) all.push_back({"series", SeriesGP{*own, ConstantMean{}, Gaussian{}}});
  return all;
}

using Check = std::function<void(AnyModel&, const Subject&)>;

inline bool observes_inputs(const AnyModel& gp) { return gp.kind() != "latent"; }

/// Calls `check` with a blank copy of each model. It must use `fit` below, and inputs of two columns.
inline void for_each_model(const Check& check, const AnyKernel& kernel = RBF{}) {
  for (Subject& subject : subjects(kernel)) {
    INFO(subject.name);
    subject.blank.set_draws(8);
    AnyModel gp = subject.blank;
    check(gp, subject);
  }
}

/// Likewise, for the models that learn y from a given x.
inline void for_each_regression(const Check& check, const AnyKernel& kernel = RBF{}) {
  for_each_model(
      [&](AnyModel& gp, const Subject& subject) {
        if (observes_inputs(gp)) check(gp, subject);
      },
      kernel);
}

/// A model with latent inputs sees y alone.
inline FitReport fit(AnyModel& gp, const Matrix& x, const Matrix& y, const FitOptions& options = {}) {
  return observes_inputs(gp) ? gp.fit(x, y, options) : gp.fit(y, options);
}

/// The start of the names of the first kernel's parameters.
inline std::string kernel_path(const AnyModel& gp) {
  for (const std::string& name : gp.parameter_names()) {
    if (const std::size_t at = name.find("kernel."); at != std::string::npos) return name.substr(0, at) + "kernel.";
  }
  return {};
}

inline ProgressCallback stop_at(Index step) {
  return [step](const Progress& now) { return now.step != step; };
}

}  // namespace gpstack::test::every_model
