#include "support/naive.hpp"

#include <algorithm>
#include <cmath>

#include "support/timeline.hpp"

namespace gpstack::examples {
namespace {

/// These bound the search for a season. The longest is a little over a week of five-minute steps.
constexpr double most_past_steps = 20'000;
constexpr std::size_t longest_season = 2100;

}  // namespace

NaiveForecaster::NaiveForecaster(const Series& times, const Series& values) {
  std::vector<double> measured(times.begin(), times.end());
  for (std::size_t i = 0; i < measured.size(); ++i) measured[i] = std::isnan(values[i]) ? no_value : times[i];
  const std::vector<double> distinct = distinct_times(measured);
  if (distinct.size() < 2) return;
  last_ = distinct.back();
  step_ = usual_step(distinct);
  past_.resize(1 + static_cast<std::size_t>(std::min(std::round((last_ - distinct.front()) / step_), most_past_steps)));
  std::vector<double> counts(past_.size());
  for (std::size_t i = 0; i < measured.size(); ++i) {
    const double back = std::round((last_ - measured[i]) / step_);
    if (!(back < static_cast<double>(past_.size()))) continue;
    past_[static_cast<std::size_t>(back)] += values[i];
    ++counts[static_cast<std::size_t>(back)];
  }
  for (std::size_t k = 0; k < past_.size(); ++k) past_[k] = counts[k] > 0 ? past_[k] / counts[k] : no_value;
}

double NaiveForecaster::mean_squared_change(std::size_t lag) const {
  double sum = 0;
  double count = 0;
  for (std::size_t k = lag; k < past_.size(); ++k) {
    const double change = past_[k - lag] - past_[k];
    if (std::isnan(change)) continue;
    sum += change * change;
    ++count;
  }
  return count > 0 ? sum / count : no_value;
}

std::size_t NaiveForecaster::season() const {
  std::size_t best = 1;
  double least = HUGE_VAL;
  double greatest = mean_squared_change(1);
  for (std::size_t lag = 2; lag <= std::min(past_.size() / 2, longest_season); ++lag) {
    const double change = mean_squared_change(lag);
    // A season is a lag at which the change has clearly fallen again. Its multiples differ from it only by chance.
    const bool beats_best = change < (lag % best == 0 ? 0.7 : 1) * least;
    if (change < 0.7 * greatest && beats_best) {
      best = lag;
      least = change;
    }
    greatest = std::max(greatest, change);
  }
  return best;
}

std::vector<NaiveForecaster::Forecast> NaiveForecaster::forecast(const Series& times, std::size_t lag) const {
  std::vector<Forecast> all(times.size(), {no_value, no_value});
  if (past_.size() <= lag) return all;
  const double change = mean_squared_change(lag);
  const auto length = static_cast<double>(lag);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double ahead = std::clamp(std::round((times[i] - last_) / step_), 1.0, 1e15);
    if (std::isnan(ahead)) continue;
    auto back = static_cast<std::size_t>((std::ceil(ahead / length) * length) - ahead);
    while (back < past_.size() && std::isnan(past_[back])) back += lag;
    if (back >= past_.size()) back = 0;
    all[i] = {past_[back], change * std::ceil((ahead + static_cast<double>(back)) / length)};
  }
  return all;
}

}  // namespace gpstack::examples
