#include "runs.hpp"

#include <cstdio>
#include <vector>

#include "gpstack/automatic.hpp"

using namespace gpstack;
using test::SharedSplit;

namespace uci {
namespace {

double mean_without_twins(const Matrix& densities, const SharedSplit& split) {
  const Matrix all = detail::stacked(split.X_train, split.X_test);
  const std::vector<Index> alike = detail::first_alike({&all});
  std::vector<Index> fresh;
  for (Index i = 0; i < densities.rows(); ++i) {
    if (alike[detail::to_size(split.X_train.rows() + i)] >= split.X_train.rows()) fresh.push_back(i);
  }
  return detail::rows_of(densities, fresh).mean();
}

/// It does not call `evaluate`, since the table has no use for the time that the CRPS takes.
template <IsModel M>
Outcome outcome_of(M model, const SharedSplit& split) {
  const double seconds = model.fit(split.X_train, split.y_train).seconds;
  const Matrix below = model.cdf(split.X_test, split.y_test);
  const Matrix densities = model.log_density(split.X_test, split.y_test);
  const Scores scores{.rmse = std::sqrt((model.predict(split.X_test).mean - split.y_test).array().square().mean()),
                      .log_likelihood = densities.mean(),
                      .coverage = ((below.array() - 0.5).abs() <= 0.475).cast<double>().mean()};
  Outcome outcome{scores, mean_without_twins(densities, split), AnyModel(model).kind(), seconds};
  if constexpr (requires { model.depth(); }) outcome.model = detail::text("depth-", model.depth());
  if constexpr (requires { model.description(); }) std::fprintf(stderr, "%s\n", model.description().c_str());
  return outcome;
}

}  // namespace

Outcome fit_and_score(const std::string& run, const SharedSplit& split) {
  if (run == "exact") return outcome_of(ExactGP{RBF{}, ConstantMean{}, Gaussian{}}, split);
  if (run == "auto") return outcome_of(AutoGP{}, split);
  if (run == "chosen")
    return outcome_of(DeepGP<RBF, ConstantMean, Heteroscedastic, float>{{}, {}, {}, {.choose_depth = true}}, split);
  if (!run.starts_with("depth-")) detail::fail("there is no run '", run, "'; give depth-N, chosen, exact or auto");
  return outcome_of(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = std::stoi(run.substr(6))}}, split);
}

}  // namespace uci
