// Readings that are added at the end of a series in constant time. They wait in a list, and the solver goes on from
// where it stopped. That is enough for forecasts; whatever else needs all the rows solves them afresh.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "gpstack/inference/evidence/regression.hpp"

namespace gpstack::detail {

/// The rows of one call of `add`, and those of the calls before it. Copies of a model share the list.
struct AddedRows {
  AddedRows(std::shared_ptr<const Data> own, std::shared_ptr<const AddedRows> before)
      : rows(std::move(own)), total(rows->rows() + (before ? before->total : 0)), earlier(std::move(before)) {}
  AddedRows(const AddedRows&) = delete;
  AddedRows& operator=(const AddedRows&) = delete;
  /// A list that freed itself by recursion would overflow the stack.
  ~AddedRows() {
    while (earlier.use_count() == 1) earlier = std::shared_ptr<const AddedRows>(earlier->earlier);
  }

  std::shared_ptr<const Data> rows;
  Index total;
  std::shared_ptr<const AddedRows> earlier;
};

/// The first rows, and then those of the list. Rows that have no known noise get 0 where others have one, and
/// those with no slopes get NaN.
inline Data joined_rows(const Data& first, const AddedRows& last) {
  std::vector<const Data*> pieces;
  for (const AddedRows* added = &last; added != nullptr; added = added->earlier.get())
    pieces.push_back(added->rows.get());
  pieces.push_back(&first);
  Index end = first.rows() + last.total;
  Data all{Matrix(end, first.x.cols()), Matrix(end, first.y.cols())};
  for (const Data* piece : pieces) {
    end -= piece->rows();
    view(all.x).row_range(end, piece->rows()).assign(view(piece->x));
    view(all.y).row_range(end, piece->rows()).assign(view(piece->y));
    for (const auto& [part, absent] : {std::pair{&Data::known_noise, 0.0}, std::pair{&Data::slopes, std::nan("")}}) {
      if ((piece->*part).size() == 0) continue;
      if ((all.*part).size() == 0) all.*part = Matrix::Constant(all.rows(), (piece->*part).cols(), absent);
      view(all.*part).row_range(end, piece->rows()).assign(view(piece->*part));
    }
  }
  return all;
}

/// Continues a posterior over later rows, which are then all that it holds. It is false if the solver cannot.
inline bool continue_over(Group::Member& member, const std::shared_ptr<const Data>& rows) {
  const RegressionSpec& spec = *member->parts;
  if (!spec.head.likelihood->traits().gaussian) return false;
  // A target column that has been constant changes the model once it varies.
  for (Index d = 0; d < rows->y.cols(); ++d) {
    const auto differs = [&](double y) { return member->data->rows() == 0 || y != member->data->y(0, d); };
    if (spec.head.is_idle(d) && std::any_of(view(rows->y).col(d), view(rows->y).col(d + 1), differs)) return false;
  }
  spec.check_columns(*rows);
  Scratch scratch;
  Solution next{.observations = {spec, *rows}};
  next.evidence = member->solution.evidence + gaussian_residuals(spec, *rows, next.observations, next.weights, scratch);
  next.solver = member->solution.solver->continued(rows->x, noise_of_rows(spec, *rows, next.observations), next.weights,
                                                   next.quadratic_form);
  if (!next.solver) return false;
  add_gaussian_density(next);
  member = std::make_shared<RegressionPosterior>(member->parts, rows, std::move(next));
  return true;
}

/// It answers from the continued posterior where that reaches, and otherwise from one of all rows, made for the call.
class ContinuedPosterior final : public Posterior {
 public:
  using Pointer = std::shared_ptr<const Posterior>;

  ContinuedPosterior(Pointer recent, std::vector<Group> groups, std::function<Pointer()> whole)
      : Posterior(recent->spec, {recent, &recent->head}, recent->draws),
        recent_(std::move(recent)),
        groups_(std::move(groups)),
        whole_(std::move(whole)) {}

  void marginals(View<const double> x, const Query& query, MarginalViews out, Scratch& scratch) const override {
    const Pointer chosen = at(x);
    chosen->marginals(x, query, out, scratch);
    // A forecast has the same bits beside rows of the past as it has alone.
    for (Index i = 0, size = query.components(); i < x.rows && chosen != recent_; ++i) {
      if (!reaches(x.row_range(i, 1))) continue;
      const View<double> variance = out.variance ? out.variance.row_range(i * size, size) : out.variance;
      recent_->marginals(x.row_range(i, 1), query, {out.mean.row_range(i * size, size), variance}, scratch);
    }
  }
  void differentiate(View<const double> x, const Query& query, Scratch& scratch, UseMarginals use) const override {
    at(x)->differentiate(x, query, scratch, use);
  }
  std::vector<std::vector<Matrix>> sample(const Matrix& x, const SampleOptions& options) const override {
    return at(view(x))->sample(x, options);
  }
  Matrix covariance(const Matrix& x, Index latent) const override { return at(view(x))->covariance(x, latent); }
  PathMaker paths(const SampleOptions& options) const override {
    const Pointer whole = whole_();
    return [whole, maker = whole->paths(options)](std::uint64_t key, Index component) { return maker(key, component); };
  }
  Regularity regularity() const override { return recent_->regularity(); }

  /// Each block that reaches into the past costs a pass, so there are few.
  Index block_rows(const Query& query) const override { return 256 * recent_->block_rows(query); }
  double operations_per_row(const Query& query) const override { return recent_->operations_per_row(query); }
  Matrix typical_input() const override { return recent_->typical_input(); }

 private:
  bool reaches(View<const double> x) const {
    return std::ranges::all_of(groups_, [x](const Group& group) { return group.mode->solution.solver->reaches(x); });
  }
  Pointer at(View<const double> x) const { return reaches(x) ? recent_ : whole_(); }

  Pointer recent_;
  std::vector<Group> groups_;
  std::function<Pointer()> whole_;
};

}  // namespace gpstack::detail
