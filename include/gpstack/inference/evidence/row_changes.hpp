// The verbs that add rows to a regression or take them away, and keep its parameters.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "gpstack/inference/evidence/appended.hpp"
#include "gpstack/inference/evidence/thinning.hpp"

namespace gpstack::detail {

/// The rows of the model that a group holds. A separate output has those at which it was measured.
inline std::vector<Index> rows_of_group(const RegressionSpec& spec, const Data& all, Index group) {
  return spec.options.outputs == Outputs::separate ? all.observed_rows(group) : first_indices(all.rows());
}

/// Moves the mode and every draw to other rows, at their own parameters. `shortcut` may spare a factorisation.
inline Group on_other_rows(Group group, const std::shared_ptr<const Data>& rows,
                           FunctionRef<std::unique_ptr<Solver>(const RegressionPosterior&)> shortcut) {
  const RegressionSpec& spec = *group.mode->parts;
  spec.check_columns(*rows);
  spec.check_size(*rows, true, 2 * std::ssize(group.samples));
  const bool has_shortcut = spec.has_row_shortcuts(*rows) && spec.has_row_shortcuts(*group.mode->data);
  const auto move = [&](Group::Member& member) {
    RegressionSpec own = *member->parts;
    own.follow_rows(*rows);
    member = Regression::on_rows(std::move(own), rows, has_shortcut ? shortcut(*member) : nullptr);
  };
  move(group.mode);
  std::for_each(group.samples.begin(), group.samples.end(), move);
  return group;
}

template <class U>
std::shared_ptr<const Data> BasicRegression<U>::data(std::string_view verb) const {
  ready(verb);
  return added_ ? std::make_shared<const Data>(joined_rows(*data_, *added_)) : data_;
}

template <class U>
Index BasicRegression<U>::rows() const {
  return (data_ ? data_->rows() : 0) + (added_ ? added_->total : 0);
}

template <class U>
BasicRegression<U> BasicRegression<U>::settled() const {
  return added_ ? extended_to(std::make_shared<const Data>(joined_rows(*data_, *added_))) : *this;
}

template <class U>
void BasicRegression<U>::add(Data added) {
  if (!posterior_) return void(condition(std::move(added)));
  check_inputs(view(added.x), spec_->head.inputs());
  posterior_->head.check_targets(added.y);
  const auto list = std::make_shared<const AddedRows>(std::make_shared<const Data>(std::move(added)), added_);
  // For many rows at once a whole pass costs little more, and serves queries of the past.
  const bool few = spec_->solver->is_filter() && 4 * list->rows->rows() <= rows();
  if (!few || !continue_with(list)) *this = extended_to(std::make_shared<const Data>(joined_rows(*data_, *list)));
}

template <class U>
bool BasicRegression<U>::continue_with(const std::shared_ptr<const AddedRows>& added) {
  BasicRegression next = *this;
  for (std::size_t g = 0; const auto& part : split_rows(*spec_, added->rows)) {
    Group& group = next.groups_[g++];
    const auto go_on = [&](Group::Member& member) { return part->rows() == 0 || continue_over(member, part); };
    if (!go_on(group.mode) || !std::all_of(group.samples.begin(), group.samples.end(), go_on)) return false;
  }
  next.added_ = added;
  next.paused_.reset();
  next.posterior_ = posterior_of(spec_, next.groups_);
  auto posterior = std::make_shared<ContinuedPosterior>(next.posterior_, next.groups_,
                                                        [next] { return next.settled().posterior(); });
  next.posterior_ = std::move(posterior);
  *this = std::move(next);
  return true;
}

template <class U>
BasicRegression<U> BasicRegression<U>::extended_to(const std::shared_ptr<const Data>& all) const {
  std::vector<Group> groups = groups_;
  for (std::size_t g = 0; const auto& part : split_rows(*spec_, all)) {
    Group& group = groups[g++];
    if (!added_ && part->rows() == group.mode->data->rows()) continue;
    group = on_other_rows(group, part, [&](const RegressionPosterior& old) {
      return old.solution.solver->with_rows(old.parts->kernel, part->x,
                                            noise_of_rows(*old.parts, *part, {*old.parts, *part}));
    });
  }
  return {*spec_, all, std::move(groups)};
}

/// Removing a row from a factor costs O(n²), so for several a fresh factor is made.
template <class U>
BasicRegression<U> BasicRegression<U>::without(const std::vector<Index>& dropped) const {
  const std::shared_ptr<const Data> all = data("remove");
  const auto is_dropped = [&](Index row) { return std::binary_search(dropped.begin(), dropped.end(), row); };
  std::vector<Index> kept = first_indices(all->rows());
  std::erase_if(kept, is_dropped);
  const auto rows = std::make_shared<Data>(all->subset(kept));
  // Once the last slope has gone, the factor can be updated again.
  if (rows->slope_count() == 0) rows->slopes.resize(0, 0);
  std::vector<Group> groups = groups_;
  for (Index g = 0; const auto& part : split_rows(*spec_, rows)) {
    const std::vector<Index> own = rows_of_group(*spec_, *all, g);
    Group& group = groups[to_size(g++)];
    if (!added_ && part->rows() == group.mode->data->rows()) continue;
    group = on_other_rows(group, part, [&](const RegressionPosterior& old) -> std::unique_ptr<Solver> {
      if (std::ssize(own) != part->rows() + 1) return {};
      return old.solution.solver->without_row(old.parts->kernel, part->x,
                                              std::ranges::find_if(own, is_dropped) - own.begin());
    });
    group.inverse_diagonal = {};
  }
  return {*spec_, rows, std::move(groups)};
}

template <class U>
void BasicRegression<U>::remove(Index row) {
  ready("remove");
  if (row < 0 || row >= rows()) fail("remove: row ", row, " does not exist; the model has ", rows(), " rows");
  *this = without({row});
}

/// A few rows leave one at a time, by updates of the factor. Of many, a quarter leave before each fresh factor. Either
/// way a row costs O(n²).
template <class U>
std::vector<Index> BasicRegression<U>::thin(Index budget) {
  ready("thin");
  if (!spec_->solver->is_dense())
    fail("thin: ", spec_->solver->title(), " needs no budget of rows; use remove, or an ExactGP");
  if (budget < 0) fail("thin: the budget is ", budget, "; give 0 or more rows");
  std::vector<Index> numbers = first_indices(rows());
  std::vector<Index> dropped;
  BasicRegression next = *this;
  while (next.rows() > budget) {
    const Index excess = next.rows() - budget;
    const bool by_updates =
        next.groups_.front().mode->parts->has_row_shortcuts(*next.data_) && 50 * excess < next.rows();
    const Index count = by_updates ? 1 : std::min(excess, divide_up(next.rows(), 4));
    std::vector<RowInformation> information;
    information.reserve(next.groups_.size());
    for (Index g = 0; const Group& group : next.groups_)
      information.emplace_back(group, rows_of_group(*spec_, *next.data_, g++), count);
    const std::vector<Index> chosen = least_informative(information, next.rows(), count);
    BasicRegression thinner = next.without(chosen);
    for (std::size_t g = 0; g < information.size(); ++g)
      thinner.groups_[g].inverse_diagonal = information[g].remainder();
    for (auto row = chosen.rbegin(); row != chosen.rend(); ++row) {
      dropped.push_back(numbers[to_size(*row)]);
      numbers.erase(numbers.begin() + *row);
    }
    next = std::move(thinner);
  }
  std::sort(dropped.begin(), dropped.end());
  *this = std::move(next);
  return dropped;
}

}  // namespace gpstack::detail
