#include "runs.hpp"

#include <algorithm>
#include <cstdio>
#include <vector>

using namespace gpstack;
using test::SharedSplit;

namespace uci {
namespace {

/// It is not `evaluate`, since the table has no use for the time that the CRPS takes.
template <IsModel M>
Scores score_on_test(const M& model, const SharedSplit& split) {
  const Matrix below = model.cdf(split.X_test, split.y_test);
  return {.rmse = std::sqrt((model.predict(split.X_test).mean - split.y_test).array().square().mean()),
          .log_likelihood = model.log_density(split.X_test, split.y_test).mean(),
          .coverage = ((below.array() - 0.5).abs() <= 0.475).cast<double>().mean()};
}

template <IsModel M>
Outcome outcome_of(M model, const SharedSplit& split) {
  const double seconds = model.fit(split.X_train, split.y_train).seconds;
  Outcome outcome{score_on_test(model, split), "exact", seconds};
  if constexpr (requires { model.depth(); }) outcome.model = detail::text("depth-", model.depth());
  return outcome;
}

/// A smooth term and a rough one, learned on up to 1,500 rows and then conditioned on all.
Outcome two_terms(const SharedSplit& split) {
  const detail::Stopwatch stopwatch;
  std::vector<Index> some(detail::to_size(std::min<Index>(split.y_train.size(), 1500)));
  for (Index i = 0; Index & row : some) row = detail::permuted(i++, split.y_train.size(), 0);
  ExactGP gp{Matern52{} + Matern12{}, ConstantMean{}, Gaussian{}};
  gp.fit(detail::rows_of(split.X_train, some), detail::rows_of(split.y_train, some));
  gp.condition(split.X_train, split.y_train);
  const double seconds = stopwatch.seconds();
  return {score_on_test(gp, split), "exact", seconds};
}

}  // namespace

Outcome fit_and_score(const std::string& run, const SharedSplit& split) {
  if (run == "exact") return outcome_of(ExactGP{RBF{}, ConstantMean{}, Gaussian{}}, split);
  if (run == "two-terms") return two_terms(split);
  if (run == "chosen")
    return outcome_of(DeepGP<RBF, ConstantMean, Heteroscedastic, float>{{}, {}, {}, {.choose_depth = true}}, split);
  if (!run.starts_with("depth-")) detail::fail("there is no run '", run, "'; give depth-N, chosen, exact or two-terms");
  return outcome_of(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = std::stoi(run.substr(6))}}, split);
}

}  // namespace uci
