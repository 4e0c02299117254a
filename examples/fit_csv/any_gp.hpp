// A model chosen at run time. Behind this interface the library is compiled once, in any_gp.cpp.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fit_csv/options.hpp"
#include "fit_csv/rows.hpp"
#include "gpstack/models/fit_options.hpp"
#include "gpstack/models/results.hpp"

namespace gpstack::examples {

/// NaN if the likelihood has no such score.
struct Score {
  std::string name{};
  double value{};
};

/// The verbs of `Model`. Classifiers have no `interval` or `cdf`.
class AnyGP {
 public:
  virtual ~AnyGP() = default;

  virtual FitReport fit(const Rows& rows, const FitOptions& options) = 0;
  /// Of an exact GP only.
  virtual FitReport condition(const Rows& rows) = 0;

  virtual Prediction predict(const Matrix& x) const = 0;
  /// The mean from few paths through the hidden layers, for when speed matters more than digits.
  virtual Matrix rough_mean(const Matrix& x) const = 0;
  virtual Interval interval(const Matrix& x, double level) const = 0;
  virtual Matrix cdf(const Rows& rows) const = 0;
  virtual Matrix log_density(const Rows& rows) const = 0;
  virtual std::vector<Score> evaluate(const Rows& rows, double level) const = 0;

  /// The table of parameters.
  virtual std::string parameters() const = 0;
  /// Columns of X and of y.
  virtual std::pair<Index, Index> shape() const = 0;

  using Labels = std::map<std::string, std::string>;
  virtual void save(const std::string& path, const Labels& labels) const = 0;
  virtual void load(const std::string& path) = 0;
};

/// `classes` is for softmax.
std::unique_ptr<AnyGP> make_gp(const Recipe& recipe, Index classes = 0);

/// What a model file says of itself.
struct SavedModel {
  Recipe recipe{};
  AnyGP::Labels labels{};
};
SavedModel describe_model_file(const std::string& path);

}  // namespace gpstack::examples
