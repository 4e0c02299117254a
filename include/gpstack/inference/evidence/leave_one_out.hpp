// A regression's prediction of each of its targets from the other rows.
#pragma once

#include <cmath>
#include <vector>

#include "gpstack/inference/common/marginals.hpp"
#include "gpstack/inference/evidence/regression.hpp"
#include "gpstack/inference/regression/left_out.hpp"

namespace gpstack::detail {

/// With draws of the parameters the result is their mixture, though each draw has seen every row. It is NaN where y is.
template <class U>
Prediction BasicRegression<U>::leave_one_out() const {
  if (added_) return settled().leave_one_out();
  const Data& all = *data("leave_one_out");
  Prediction result{all.y, all.y, all.y, all.y};
  Scratch scratch;
  for (Index first = 0; const Group& group : groups_) {
    const std::vector<Group::Member> members = group.samples.empty() ? std::vector{group.mode} : group.samples;
    const Data& own = *group.mode->data;
    group.mode->parts->check_size(own, true, std::ssize(group.samples));
    // Each value of y has a column of these, with a row for each member.
    Matrix means(std::ssize(members), own.y.size());
    Matrix variances = means;
    Matrix noises = means;
    for (Index c = 0; c < means.rows(); ++c) {
      const Head& head = members[to_size(c)]->head;
      Marginals f = latents_left_out(*members[to_size(c)]);
      for (Index i = 0; i < own.y.size(); ++i) {
        const Index row = i % own.rows();
        const Index column = i / own.rows();
        Moments<double> y;
        head.likelihood->moments(
            {head.marginal({view(f.mean), view(f.variance)}, row, column, own.noise_at(row, column))}, {&y, 1},
            scratch);
        means(c, i) = y.mean;
        variances(c, i) = y.epistemic;
        noises(c, i) = y.aleatoric;
      }
    }
    for (Index i = 0, at = first * all.rows(); i < own.y.size(); ++i) {
      if (std::isnan(own.y(i))) continue;
      while (std::isnan(all.y(at))) ++at;
      pool(view(means).col_range(i, 1), view(variances).col_range(i, 1), result.mean(at), result.epistemic(at));
      result.aleatoric(at) = view(noises).col_range(i, 1).mean();
      result.variance(at) = result.epistemic(at) + result.aleatoric(at);
      ++at;
    }
    ++first;
  }
  return result;
}

}  // namespace gpstack::detail
