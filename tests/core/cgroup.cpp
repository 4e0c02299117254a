// A container's limits, read from files laid out as the kernel's documentation of both versions describes them.
#include "gpstack/core/cgroup.hpp"

#include <filesystem>
#include <map>

#include "support/numeric.hpp"

namespace gpstack::test::cgroup {

struct Limits {
  double cores{};
  double bytes{};
};

Limits limits_under(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = std::filesystem::current_path() / ("cgroups_" + std::to_string(files.size()));
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  const Limits limits{detail::cpu_quota(root.string()), detail::memory_quota(root.string())};
  std::filesystem::remove_all(root);
  return limits;
}

TEST_CASE("in version 2, the tightest limit of the process's group and those above it holds") {
  const Limits limits = limits_under({{"proc/self/cgroup", "0::/pods/a:b/job\n"},
                                      {"proc/self/mountinfo",
                                       "22 1 8:1 / / rw - ext4 /dev/sda rw\n"
                                       "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"},
                                      {"sys/fs/cgroup/pods/cpu.max", "150000 100000\n"},
                                      {"sys/fs/cgroup/pods/a:b/cpu.max", "400000 100000\n"},
                                      {"sys/fs/cgroup/pods/a:b/memory.max", "max\n"},
                                      {"sys/fs/cgroup/pods/a:b/job/cpu.max", "max 100000\n"},
                                      {"sys/fs/cgroup/pods/a:b/job/memory.max", "1073741824\n"},
                                      {"sys/fs/cgroup/pods/other/cpu.max", "10000 100000\n"}});
  CHECK(limits.cores == 1.5);
  CHECK(limits.bytes == 1073741824);
}

TEST_CASE("in version 1, a container sees its own group at the top of the mount") {
  const Limits limits =
      limits_under({{"proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/1f\n3:memory:/docker/1f\n"},
                    {"proc/self/mountinfo",
                     "40 30 0:3 /docker/1f /sys/fs/cgroup/cpu,cpuacct ro master:1 - cgroup cgroup rw,cpu,cpuacct\n"
                     "41 30 0:4 /docker/1f /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"},
                    {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n"},
                    {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000\n"},
                    {"sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000000\n"}});
  CHECK(limits.cores == 3);
  CHECK(limits.bytes == 2e9);
}

TEST_CASE("a quota of -1 is no limit, and nor is a system without control groups") {
  const Limits limits = limits_under({{"proc/self/cgroup", "1:cpu:/\n"},
                                      {"proc/self/mountinfo", "37 36 0:33 / /cpu rw - cgroup cgroup rw,cpu\n"},
                                      {"cpu/cpu.cfs_quota_us", "-1\n"},
                                      {"cpu/cpu.cfs_period_us", "100000\n"}});
  CHECK(std::isinf(limits.cores));
  CHECK(std::isinf(limits_under({}).cores));
  CHECK(std::isinf(limits_under({}).bytes));
}

}  // namespace gpstack::test::cgroup
