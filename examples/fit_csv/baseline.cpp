#include "fit_csv/baseline.hpp"

#include <cmath>
#include <numbers>
#include <tuple>

#include "support/matrices.hpp"
#include "support/naive.hpp"

namespace gpstack::examples {
namespace {

using Cells = Eigen::ArrayXXd;

/// A Gaussian for each target of each scored row.
struct Guess {
  Cells mean{};
  Cells variance{};
};

Scores score_guess(const Guess& guess, const Cells& y, double level) {
  using std::numbers::pi;
  const Cells error = y - guess.mean;
  const Cells deviation = guess.variance.sqrt();
  const Cells z = (error == 0).select(0.0, error / deviation);
  const Cells inside = z.unaryExpr([](double value) { return std::erf(value / std::numbers::sqrt2); });
  const Cells crps = error * inside + deviation * (std::sqrt(2 / pi) * (-z.square() / 2).exp() - 1 / std::sqrt(pi));
  const Cells log_density = -(z.square() + (2 * pi * guess.variance).log()) / 2;
  const Cells covered = y.isNaN().select(y, (inside.abs() <= level).cast<double>());
  // A guess with no spread has no density.
  return {std::sqrt(mean_of_known(error.square())), (guess.variance > 0).all() ? mean_of_known(log_density) : no_value,
          mean_of_known(crps), mean_of_known(covered), no_value};
}

Guess mean_guess(const Matrix& known, Index rows) {
  Guess guess{Cells(rows, known.cols()), Cells(rows, known.cols())};
  for (Index t = 0; t < known.cols(); ++t) {
    const double mean = mean_of_known(known.col(t));
    guess.mean.col(t) = mean;
    guess.variance.col(t) = mean_of_known((known.col(t).array() - mean).square());
  }
  return guess;
}

Scores score_class_shares(const Rows& known, const Rows& scored, Index classes) {
  const Index targets = known.y.cols();
  const Matrix shares = known.truth(classes * targets).colwise().mean();
  const Matrix truth = scored.truth(classes * targets);
  Scores scores{std::sqrt((truth.rowwise() - shares.row(0)).cwiseAbs2().mean()), 0, no_value, no_value, 0};
  for (Index t = 0; t < targets; ++t) {
    Index commonest = 0;
    shares.row(0).segment(t * classes, classes).maxCoeff(&commonest);
    for (const double label : scored.y.col(t)) {
      scores.log_likelihood += std::log(shares(0, (t * classes) + static_cast<Index>(label)));
      scores.accuracy += static_cast<Index>(label) == commonest ? 1 : 0;
    }
  }
  scores.log_likelihood /= static_cast<double>(scored.y.size());
  scores.accuracy /= static_cast<double>(scored.y.size());
  return scores;
}

/// The rows of a table with a time, by input, and divided at the first time that is scored.
class Past {
 public:
  Past(const TableModel& model, const Rows& known, const Rows& scored)
      : time_(*model.time), later_(by_input(model.encoding, scored.x)) {
    const double start = later_.col(time_.input).minCoeff<Eigen::PropagateNumbers>();
    const Rows all{by_input(model.encoding, known.x), known.y};
    earlier_ = all.where([&](Index i) { return all.x(i, time_.input) < start; });
    is_nearly_all_ = 20 * (all.x.col(time_.input).array() >= start).count() <= earlier_.size();
  }

  /// If not, the scored rows fill gaps, and are no forecast.
  bool is_nearly_all() const { return is_nearly_all_; }

  /// That of the first series and target.
  std::size_t season() const { return forecaster(0, 0).season(); }

  /// Replaces each guess that a series' own past allows.
  Guess repeat(std::size_t lag, Guess guess) const {
    for (Index s = 0; s < time_.series.rows(); ++s) {
      const Vector times = time_.rows_of(s, later_).select(later_.col(time_.input), no_value);
      for (Index t = 0; t < guess.mean.cols(); ++t) {
        for (Index i = 0; const auto [mean, variance] : forecaster(s, t).forecast(times, lag)) {
          if (!std::isnan(variance)) std::tie(guess.mean(i, t), guess.variance(i, t)) = std::pair(mean, variance);
          ++i;
        }
      }
    }
    return guess;
  }

 private:
  NaiveForecaster forecaster(Index series, Index target) const {
    const Rows own = earlier_.where(time_.rows_of(series, earlier_.x));
    return {own.x.col(time_.input), own.y.col(target)};
  }

  const TimeInput& time_;
  Matrix later_;
  Rows earlier_;
  bool is_nearly_all_{};
};

}  // namespace

Baseline baseline_for(const TableModel& model, const Rows& known, const Rows& scored, double level) {
  if (model.classifies())
    return {"class shares", score_class_shares(known, scored, std::ssize(model.target(0).categories))};
  const Guess mean = mean_guess(known.y, scored.size());
  Baseline best{"mean", score_guess(mean, scored.y, level)};
  if (!model.time) return best;
  const Past past(model, known, scored);
  if (!past.is_nearly_all()) return best;
  for (const std::size_t lag : {std::size_t{1}, past.season()}) {
    const Scores scores = score_guess(past.repeat(lag, mean), scored.y, level);
    if (scores.rmse < best.scores.rmse) best = {lag > 1 ? "seasonal naive" : "naive", scores, lag > 1 ? lag : 0};
  }
  return best;
}

}  // namespace gpstack::examples
