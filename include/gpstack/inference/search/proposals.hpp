// Where the search for starts looks: lines of points through the space, each of which changes one component.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gpstack/inference/common/data.hpp"
#include "gpstack/inference/search/agreement.hpp"
#include "gpstack/inference/search/cycles.hpp"
#include "gpstack/inference/search/space.hpp"
#include "gpstack/linalg/principal.hpp"

namespace gpstack::detail {

/// Points to compare by value. A ladder is a scan whose lengthscales fall by a constant ratio, so each local maximum
/// along it marks a separate basin.
struct Scan {
  std::vector<Vector> points{};
  bool ladder{};
};

class Proposals {
 public:
  /// `rows` are those that the points are judged on. Cycles are looked for in `all` rows, of which they are a sample.
  Proposals(const SearchSpace& space, const Coordinates& coordinates, const Scales& scales, const Data& rows,
            const Data& all)
      : space_(space), coordinates_(coordinates), rows_(rows), all_(all), standard_(standardised(rows.x, scales)) {
    for (const Component& component : space.components) shortest_.push_back(shortest_length(component));
  }

  /// Changes to a point that has not been climbed, where the components share the variance evenly.
  std::vector<Scan> around_start(const Vector& start, const Vector& residuals, bool cycles) const {
    std::vector<Scan> scans;
    for (std::size_t c = 0; c < space_.components.size(); ++c) {
      const Component& component = space_.components[c];
      if (component.cycles.empty()) scans.push_back(ladder(start, component.lengths, 1.5, shortest_[c], 2));
      Vector idle = start;
      for (const Axis& axis : component.lengths) idle(axis.index) += 1;
      add_single_columns(idle, component, residuals, scans);
      add_pairs(idle, component, scans);
      if (cycles) add_cycles(start, component, residuals, scans);
    }
    if (cycles) add_joint_cycles(start, scans);
    return scans;
  }

  /// Changes to the best peak so far. Where there are several components, each in turn takes on what is left as noise.
  std::vector<Scan> around_peak(const Vector& peak, const Vector& residuals, bool cycles) const {
    std::vector<Scan> scans;
    for (std::size_t c = 0; c < space_.components.size(); ++c) {
      const Component& component = space_.components[c];
      add_single_columns(peak, component, residuals, scans);
      if (cycles) add_cycles(peak, component, residuals, scans);
      if (space_.variances.size() < 2 || !component.variance || !space_.noise) continue;
      Vector reused = peak;
      reused(*component.variance) = peak(*space_.noise);
      if (component.cycles.empty()) scans.push_back(ladder(reused, component.lengths, 1.5, shortest_[c], 2));
      for (const Axis& axis : component.lengths) reused(axis.index) = 0;
      if (cycles) add_cycles(reused, component, residuals, scans);
    }
    return scans;
  }

  /// The same model at the rows, with each cycle at its slowest alias, which is the one that holds between them.
  Vector without_aliases(Vector point) const {
    for (const Component& component : space_.components) {
      for (const Axis& axis : component.cycles) {
        if (!axis.column) continue;
        const double frequency = frequency_at(point, axis);
        const double lowest = lowest_alias(frequency, grid_step(series_of(all_, view(all_.y), *axis.column)));
        if (lowest != frequency && (lowest != 0 || !component.periodic)) set_frequency(point, axis, lowest);
      }
    }
    return point;
  }

 private:
  static Series series_of(const Data& data, View<const double> y, Index column) {
    return sorted_series(view(data.x).col_range(column, 1), y.col_range(0, 1));
  }

  /// The shortest lengthscale worth trying, in spreads. Much below the distance between neighbours, a kernel is noise.
  double shortest_length(const Component& component) const {
    if (component.periodic) return 0.1;
    Matrix own(standard_.rows(), std::ssize(component.lengths));
    for (Index d = 0; d < own.cols(); ++d) {
      const std::optional<Index> column = component.lengths[to_size(d)].column;
      if (!column) return 2 / std::pow(static_cast<double>(own.rows()), 1 / static_cast<double>(own.cols()));
      view(own).col_range(d, 1).assign(view(standard_).col_range(*column, 1));
    }
    const std::vector<NeighbourPair> pairs = nearest_pairs(own, own.rows());
    return pairs.empty() ? 1 : std::clamp(0.45 * pairs[pairs.size() / 2].distance, 1e-9, 0.45);
  }

  /// All the axes at each of the lengths from `longest` · √axes down to `shortest`, in spreads.
  static Scan ladder(Vector point, const std::vector<Axis>& axes, double longest, double shortest, double ratio) {
    Scan scan{.ladder = true};
    const double top = longest * std::sqrt(static_cast<double>(axes.size()));
    for (int rung = 0; top / std::pow(ratio, rung) > shortest; ++rung) {
      for (const Axis& axis : axes) point(axis.index) = std::log(top) - rung * std::log(ratio);
      scan.points.push_back(point);
    }
    return scan;
  }

  /// Tries a short lengthscale in one column while the others stay as they are, for the two columns along which
  /// neighbours' residuals agree most.
  void add_single_columns(const Vector& point, const Component& component, const Vector& residuals,
                          std::vector<Scan>& scans) const {
    if (component.lengths.size() < 2 || component.periodic) return;
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t n = 0; n < component.lengths.size(); ++n) {
      const std::optional<Index> column = component.lengths[n].column;
      if (column) ranked.emplace_back(-agreement_of(pairs_along(standard_, *column), view(residuals)).score, n);
    }
    std::sort(ranked.begin(), ranked.end());
    for (std::size_t n = 0; n < std::min<std::size_t>(ranked.size(), 2); ++n) {
      const double shortest = 4 / static_cast<double>(standard_.rows());
      scans.push_back(ladder(point, {component.lengths[ranked[n].second]}, 1.2, shortest, 3));
    }
  }

  /// Two columns may matter only together, which shows along neither. There are too many pairs beyond a few columns.
  void add_pairs(const Vector& point, const Component& component, std::vector<Scan>& scans) const {
    const std::vector<Axis>& axes = component.lengths;
    if (axes.size() < 3 || axes.size() > 8 || component.periodic || standard_.rows() < 40) return;
    Scan& scan = scans.emplace_back();
    for (std::size_t a = 0; a < axes.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        Vector& pair = scan.points.emplace_back(point);
        pair(axes[a].index) = pair(axes[b].index) = std::log(4 / std::sqrt(static_cast<double>(standard_.rows())));
      }
    }
  }

  double frequency_at(const Vector& point, const Axis& axis) const {
    const Coordinate& coordinate = coordinates_[axis.index];
    const double value = coordinate.value_at(point(axis.index));
    return coordinate.period ? 1 / value : value;
  }
  void set_frequency(Vector& point, const Axis& axis, double frequency) const {
    const Coordinate& coordinate = coordinates_[axis.index];
    point(axis.index) = coordinate.of(coordinate.period ? 1 / std::abs(frequency) : frequency);
  }

  /// Tries the peaks of the periodograms of the targets and the residuals. The strongest may be a harmonic, so a period
  /// also tries its multiples. A frequency also tries zero, which is a trend.
  void add_cycles(const Vector& point, const Component& component, const Vector& residuals,
                  std::vector<Scan>& scans) const {
    for (const Axis& axis : component.cycles) {
      const Series targets = axis.column ? series_of(all_, view(all_.y), *axis.column) : Series();
      if (targets.size() < 6) continue;
      const double span = targets.back().first - targets.front().first;
      std::vector<double> peaks;
      for (const double peak : periodogram_peaks(targets, 3)) add_frequency(peaks, peak, span);
      for (const double peak : periodogram_peaks(series_of(rows_, view(residuals), *axis.column), 2)) {
        add_frequency(peaks, peak, span);
      }
      std::vector<double> tried = peaks;
      if (component.periodic) {
        const double present = frequency_at(point, axis);
        for (const double factor : {1.0 / 2, 1.0 / 3, 2.0, 3.0}) add_frequency(tried, factor * present, span);
        for (std::size_t n = 0; n < std::min<std::size_t>(peaks.size(), 2); ++n) {
          for (const double harmonic : {2, 3}) add_frequency(tried, peaks[n] / harmonic, span);
        }
      } else {
        tried.push_back(0);
      }
      Scan& scan = scans.emplace_back();
      for (const double frequency : tried) set_cycle(scan.points.emplace_back(point), component, axis, frequency);
    }
  }

  /// Several components along one column take its peaks in turn, with and without a first that takes the trend.
  void add_joint_cycles(const Vector& point, std::vector<Scan>& scans) const {
    std::vector<const Component*> waves;
    for (const Component& component : space_.components) {
      if (component.cycles.size() == 1 && component.cycles.front().column) waves.push_back(&component);
    }
    if (waves.size() < 2) return;
    const Index column = waves.front()->cycles.front().column.value_or(0);
    std::erase_if(waves, [column](const Component* wave) { return wave->cycles.front().column != column; });
    std::vector<double> peaks = periodogram_peaks(series_of(all_, view(all_.y), column), waves.size());
    Scan& scan = scans.emplace_back();
    for (int version = 0; version < (waves.front()->periodic ? 1 : 2); ++version) {
      Vector& moved = scan.points.emplace_back(point);
      for (std::size_t n = 0; n < std::min(waves.size(), peaks.size()); ++n) {
        set_cycle(moved, *waves[n], waves[n]->cycles.front(), peaks[n]);
      }
      peaks.insert(peaks.begin(), 0);
    }
  }

  /// A period gets a lengthscale short enough for a few harmonics, and a frequency an envelope that spans the data.
  void set_cycle(Vector& point, const Component& component, const Axis& axis, double frequency) const {
    set_frequency(point, axis, frequency);
    for (const Axis& length : component.lengths) {
      if (length.column == axis.column) point(length.index) = std::log(component.periodic ? 0.7 : 2.0);
    }
  }

  const SearchSpace& space_;
  const Coordinates& coordinates_;
  const Data& rows_;
  const Data& all_;
  Matrix standard_;
  /// The shortest lengthscale of each component's ladder.
  std::vector<double> shortest_;
};

}  // namespace gpstack::detail
