#include "runs.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <vector>

using namespace gpstack;
using test::SharedSplit;

namespace uci {
namespace {

/// Deals the training rows, shuffled, into `kept` rows to train on and `held` rows to score.
SharedSplit part_of_training(const SharedSplit& split, Index kept, Index held) {
  std::vector<Index> train;
  std::vector<Index> test;
  for (Index i = 0; i < kept + held; ++i) {
    (i < held ? test : train).push_back(detail::permuted(i, split.y_train.size(), 0));
  }
  return {detail::rows_of(split.X_train, train), detail::rows_of(split.y_train, train),
          detail::rows_of(split.X_train, test), detail::rows_of(split.y_train, test)};
}

/// Not `evaluate`, since the table has no use for the time that the CRPS takes.
template <IsModel M>
Scores score_on_test(const M& model, const SharedSplit& split) {
  const Matrix below = model.cdf(split.X_test, split.y_test);
  return {.rmse = std::sqrt((model.predict(split.X_test).mean - split.y_test).array().square().mean()),
          .log_likelihood = model.log_density(split.X_test, split.y_test).mean(),
          .coverage = ((below.array() - 0.5).abs() <= 0.475).cast<double>().mean()};
}

template <IsModel M>
Scores score(M model, const SharedSplit& split, const FitOptions& options) {
  model.fit(split.X_train, split.y_train, options);
  return score_on_test(model, split);
}

/// A smooth term and a rough one, learned on some of the rows and then conditioned on all.
Scores exact(const SharedSplit& split, bool trial) {
  ExactGP gp{Matern52{} + Matern12{}, ConstantMean{}, Gaussian{}};
  const SharedSplit some = part_of_training(split, std::min<Index>(split.y_train.size(), 1500), 0);
  gp.fit(some.X_train, some.y_train);
  if (!trial) gp.condition(split.X_train, split.y_train);
  return evaluate(gp, split.X_test, split.y_test);
}

Index steps(bool trial) { return trial ? 1000 : 4000; }

Scores varying_noise(const SharedSplit& split, bool trial) {
  return score(DeepGP<RBF, ConstantMean, Heteroscedastic, float>{}, split,
               {.steps = steps(trial), .objective = Objective::predictive});
}

Scores wide(const SharedSplit& split, bool trial) {
  const std::vector layers{Layer{RBF{}}, Layer{RBF{}, {.inducing = 250}}};
  return score(DeepGP<RBF, ConstantMean, Gaussian, float>{layers, {}, {}}, split, {.steps = steps(trial)});
}

struct Configuration {
  const char* name;
  Scores (*fit_and_score)(const SharedSplit&, bool trial);
  /// The sizes of data that it is a candidate for.
  Index least_rows;
  Index most_rows;
};

constexpr Index any = std::numeric_limits<Index>::max();
constexpr std::array<Configuration, 3> configurations{
    {{"exact", exact, 0, 12000}, {"varying-noise", varying_noise, 5000, any}, {"wide", wide, 5000, any}}};

/// Each candidate has a short trial on nine tenths of the training rows, and is scored on the other tenth.
Configuration choose(const SharedSplit& split) {
  const Index rows = split.y_train.size();
  std::vector<Configuration> candidates;
  for (const Configuration& c : configurations) {
    if (c.least_rows <= rows && rows <= c.most_rows) candidates.push_back(c);
  }
  if (candidates.size() == 1) return candidates.front();
  const SharedSplit validation = part_of_training(split, rows - rows / 10, std::min<Index>(rows / 10, 1000));
  std::vector<double> scores;
  scores.reserve(candidates.size());
  for (const Configuration& c : candidates) scores.push_back(c.fit_and_score(validation, true).log_likelihood);
  return candidates[detail::to_size(std::max_element(scores.begin(), scores.end()) - scores.begin())];
}

}  // namespace

Outcome fit_and_score(const std::string& run, const SharedSplit& split) {
  if (run == "chosen") {
    const Configuration best = choose(split);
    return {best.fit_and_score(split, false), best.name};
  }
  Index depth = 0;
  Index count = 0;
  const int numbers = std::sscanf(run.c_str(), "depth-%td-steps-%td", &depth, &count);
  if (numbers < 1) detail::fail("there is no run '", run, "'; give depth-N, depth-N-steps-N or chosen");
  FitOptions options;
  if (numbers == 2) options.steps = count;
  return {score(DeepGP{RBF{}, ConstantMean{}, Gaussian{}, {.depth = depth}}, split, options), "default"};
}

}  // namespace uci
