// The real time series of the shared data, each split into the rows to fit and the rows to predict.
#pragma once

#include <Eigen/Core>
#include <fstream>
#include <string>
#include <vector>

#include "support/shared_data.hpp"

namespace gpstack::test {

/// Holds out `length` rows that end `skipped` lengths before the series does, and fits those before them.
inline SharedSplit forecast_split(const SharedData& all, Eigen::Index length, Eigen::Index skipped) {
  const Eigen::Index known = all.y.size() - (skipped + 1) * length;
  return {all.X.topRows(known), all.y.head(known), all.X.middleRows(known, length), all.y.segment(known, length)};
}

/// Passengers against hours. The rows are half an hour apart, and the test week follows the training rows.
inline SharedSplit taxi_split(Eigen::Index weeks_skipped = 0,
                              const std::filesystem::path& folder = shared_file("data/taxi.csv").parent_path()) {
  std::vector<double> counts;
  for (const std::string name : {"taxi.csv", "taxi.test.csv"}) {
    std::ifstream file(folder / name);
    std::string line;
    for (std::getline(file, line); std::getline(file, line);)
      counts.push_back(std::stod(line.substr(line.find(',') + 1)));
  }
  const Eigen::Index rows = std::ssize(counts);
  return forecast_split({Eigen::VectorXd::LinSpaced(rows, 0, 0.5 * static_cast<double>(rows - 1)),
                         Eigen::Map<const Eigen::VectorXd>(counts.data(), rows)},
                        336, weeks_skipped);
}

inline SharedSplit co2_split(Eigen::Index decades_skipped = 0) {
  return forecast_split(shared_data("co2"), 120, decades_skipped);
}

}  // namespace gpstack::test
