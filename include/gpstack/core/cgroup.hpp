// The limits that Linux's control groups put on this process, as in a container. Other systems have none.
#pragma once

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <string>

#include "gpstack/core/function_ref.hpp"

namespace gpstack::detail {

/// Returns the least `limit` of the process's groups under this controller, such as "cpu", and of all groups above
/// them. `limit` gets a group's folder. Both versions of control groups are read, from files under `root`.
inline double least_in_cgroups(const std::string& controller, const std::string& root,
                               FunctionRef<double(const std::string& folder)> limit) {
  const auto lists_it = [&](const std::string& list) {
    return ("," + list + ",").find("," + controller + ",") != std::string::npos;
  };
  double least = HUGE_VAL;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is id:controllers:path, and in version 2 it names no controllers.
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && !lists_it(controllers)) continue;
    std::ifstream mounts(root + "/proc/self/mountinfo");
    // A line is: id parent device top folder ... - type source options. The folder shows the groups from `top` down.
    for (std::string line; std::getline(mounts, line);) {
      std::istringstream fields(line);
      std::string word;
      std::string top;
      std::string folder;
      std::string type;
      fields >> word >> word >> word >> top >> folder;
      while (fields >> word && word != "-") {
      }
      fields >> type >> word >> word;
      if (controllers.empty() ? type != "cgroup2" : type != "cgroup" || !lists_it(word)) continue;
      if (top == "/") top.clear();
      if (!(path + "/").starts_with(top + "/")) continue;
      folder.insert(0, root);
      for (std::size_t end = path.size(); end != std::string::npos && end >= top.size();
           end = end == 0 ? std::string::npos : path.rfind('/', end - 1))
        least = std::min(least, limit(folder + path.substr(top.size(), end - top.size())));
    }
  }
  return least;
}

/// Returns the first number in a file, or infinity where there is no file or it says "max" or −1.
inline double limit_in(const std::string& file) {
  double value = 0;
  return std::ifstream(file) >> value && value > 0 ? value : HUGE_VAL;
}

/// Returns how many cores' time the process may use, which may be a fraction or infinite.
inline double cpu_quota(const std::string& root = "") {
  return least_in_cgroups("cpu", root, [](const std::string& folder) {
    double quota = 0;
    double period = 0;
    if (std::ifstream(folder + "/cpu.max") >> quota >> period) return quota / period;
    return std::ifstream(folder + "/cpu.cfs_period_us") >> period ? limit_in(folder + "/cpu.cfs_quota_us") / period
                                                                  : HUGE_VAL;
  });
}

/// Returns how many bytes the process may use, which may be infinite.
inline double memory_quota(const std::string& root = "") {
  return least_in_cgroups("memory", root, [](const std::string& folder) {
    return std::min(limit_in(folder + "/memory.max"), limit_in(folder + "/memory.limit_in_bytes"));
  });
}

}  // namespace gpstack::detail
