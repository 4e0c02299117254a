// A model whose parameters are learned by maximising the evidence, with any solver. verbs.hpp brings the definitions.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "gpstack/core/limits.hpp"
#include "gpstack/inference/common/fit_options.hpp"
#include "gpstack/inference/common/inference.hpp"
#include "gpstack/inference/regression/posterior.hpp"

namespace gpstack::detail {

/// Target columns that are solved together: all of them, or one of several separate outputs.
struct Group {
  using Member = std::shared_ptr<const RegressionPosterior>;

  /// The posterior at the most probable values of the parameters.
  Member mode{};
  /// The posterior at each draw of them. If there are any, predictions are their equal mixture.
  std::vector<Member> samples{};
  /// What `thin` keeps for its next call: the diagonal of the mode's C⁻¹ before the latest rows were added, and how
  /// many changes it has been through. It is empty until the first.
  struct InverseDiagonal {
    Vector values{};
    Index changes{};
  } inverse_diagonal{};
};

struct AddedRows;
struct PausedGroups;

/// The `Inference` of a `RegressionModel`. It is a template only so that its members can be compiled once, in
/// `gpstack::compiled`.
template <class Unused = void>
class BasicRegression final : public Inference {
 public:
  BasicRegression(const AnyKernel& kernel, const Head& head, const std::shared_ptr<const Solver>& solver,
                  const ExactOptions& options);
  explicit BasicRegression(RegressionSpec from) : spec_(std::make_shared<RegressionSpec>(std::move(from))) {}
  /// The groups have been solved for these rows. For separate outputs, `like` gives the options.
  BasicRegression(const RegressionSpec& like, std::shared_ptr<const Data> rows, std::vector<Group> groups);

  const RegressionSpec& spec() const override { return *spec_; }
  std::shared_ptr<const Posterior> posterior() const override { return posterior_; }
  // These two throw as `ready` does. After a filter's `add`, the groups hold only the latest rows; see `settled`.
  const std::vector<Group>& groups(std::string_view verb) const {
    ready(verb);
    return groups_;
  }
  std::shared_ptr<const Data> data(std::string_view verb) const;
  Index rows() const;
  /// The same model, with every group solved for all its rows.
  BasicRegression settled() const;

  // These are the verbs of `RegressionModel`.
  void edit(FunctionRef<void(Spec&)> change) override;
  FitReport fit(Data rows, const FitOptions& options);
  FitReport condition(Data rows);
  void add(Data added);
  void remove(Index row);
  std::vector<Index> thin(Index budget);
  double log_marginal_likelihood() const {
    double sum = 0;
    for (const Group& group : groups("log_marginal_likelihood")) sum += group.mode->solution.evidence;
    return sum;
  }
  ObjectiveValue objective() const;
  Prediction leave_one_out() const;

  /// Conditions a spec on the rows that it has been adapted to. It factorises them unless `factorised` is given.
  static Group::Member on_rows(RegressionSpec spec, std::shared_ptr<const Data> data,
                               std::unique_ptr<Solver> factorised = {}, Use use = Use::posterior);

 private:
  static std::shared_ptr<const Posterior> posterior_of(const std::shared_ptr<const RegressionSpec>& spec,
                                                       const std::vector<Group>& groups);
  /// The model on these rows, which begin with those that its groups hold unless it has been continued.
  BasicRegression extended_to(const std::shared_ptr<const Data>& all) const;
  /// The model without these rows, which are in order.
  BasicRegression without(const std::vector<Index>& dropped) const;
  /// Takes the last of the added rows in constant time, or returns false.
  bool continue_with(const std::shared_ptr<const AddedRows>& added);

  std::shared_ptr<const RegressionSpec> spec_;
  std::shared_ptr<const Data> data_;
  /// The rows that follow `data_`, if a filter has continued over any.
  std::shared_ptr<const AddedRows> added_;
  std::vector<Group> groups_;
  std::shared_ptr<const Posterior> posterior_;
  std::shared_ptr<const PausedGroups> paused_;
};

/// Each group's rows. It checks that the groups fit in memory together, with so many draws each.
inline std::vector<std::shared_ptr<const Data>> split_rows(const RegressionSpec& spec,
                                                           const std::shared_ptr<const Data>& all, Index samples = 0) {
  if (spec.options.outputs != Outputs::separate) return {all};
  std::vector<std::shared_ptr<const Data>> parts(to_size(all->y.cols()));
  for (Index d = 0; d < all->y.cols(); ++d) parts[to_size(d)] = std::make_shared<const Data>(all->observed(d));
  double bytes = 0;
  for (const auto& part : parts) bytes += product_of(samples + 1, spec.solver->bytes(part->rows(), 0));
  check_memory(bytes, text(parts.size(), " separate outputs on ", all->rows(), " rows"),
               "use Outputs::shared, or DeepGP");
  return parts;
}

using Regression = BasicRegression<>;

}  // namespace gpstack::detail
