// Seeded families of small problems, on which a fit with no options is judged.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <string_view>
#include <vector>

#include "gpstack/gpstack.hpp"

namespace gpstack::test::problems {

using detail::Random;
using std::numbers::pi;

enum class Response : std::uint8_t { real, label, count };
enum class Design : std::uint8_t { usual, stray_row, clusters };

/// A function on the unit cube, and the kernel that a user would choose for it.
struct Truth {
  std::function<double(const Vector&)> f{};
  Index columns{1};
  /// The kernel with nothing given if the lengthscale is unset, and otherwise as an expert would start it. Empty for a
  /// plain stationary kernel.
  std::function<AnyKernel(const Parameter& lengthscale)> kernel{};
  /// For labels f is the log odds, and for counts the log rate.
  Response response{Response::real};
  Design design{Design::usual};
};

struct Family {
  std::string_view name;
  Index least_rows;
  Truth (*draw)(Random&, double rows);
};

inline double between(Random& random, double low, double high) { return low + (high - low) * random.uniform(); }
inline double log_between(Random& random, double low, double high) {
  return low * std::pow(std::max(high / low, 1.0), random.uniform());
}
inline double wave(double turns) { return std::sin(2 * pi * turns); }
inline double bump(double z) { return std::exp(-z * z / 2); }
inline double square(double v) { return v * v; }

inline std::vector<Family> curves() {
  return {
      {"wave", 6,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 0.7, n / 6), p = r.uniform()](const Vector& x) { return wave(c * x(0) + p); }};
       }},
      {"chirp", 25,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 2, n / 12)](const Vector& x) { return wave(c * x(0) * x(0)); }};
       }},
      {"peaks", 15,
       [](Random& r, double n) -> Truth {
         const double width = log_between(r, 1.5 / n, 0.1);
         return {[width, a = between(r, 0.1, 0.5), b = between(r, 0.5, 0.9), tilt = r.normal()](const Vector& x) {
           return bump((x(0) - a) / width) + 0.6 * bump((x(0) - b) / width) + 0.3 * tilt * x(0);
         }};
       }},
      {"steps", 15,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 1.5, n / 12), p = r.uniform()](const Vector& x) {
           return std::fmod(std::floor(c * x(0) + p), 3);
         }};
       }},
      {"trend and cycle", 25,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 3, n / 6), rise = log_between(r, 1, 20)](const Vector& x) {
           return rise * x(0) + wave(c * x(0));
         }};
       }},
      {"ripple", 60,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 8, n / 6), size = log_between(r, 0.08, 0.4)](const Vector& x) {
           return wave(1.3 * x(0)) + size * wave(c * x(0));
         }};
       }},
      {"ringing", 15,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 2, n / 7), decay = between(r, 1, 6)](const Vector& x) {
           return std::exp(-decay * x(0)) * wave(c * x(0));
         }};
       }},
      {"saturation", 6,
       [](Random& r, double) -> Truth {
         return {[k = log_between(r, 2, 12), p = between(r, 0, 0.6)](const Vector& x) {
           return std::tanh(k * (x(0) - p));
         }};
       }},
      {"stray row", 25,
       [](Random& r, double n) -> Truth {
         return {.f = [c = log_between(r, 1, n / 8)](const Vector& x) { return wave(c * x(0)); },
                 .design = Design::stray_row};
       }},
      {"clusters", 40,
       [](Random& r, double n) -> Truth {
         return {.f = [c = log_between(r, 20, 2 * n)](const Vector& x) { return wave(c * x(0)) + 2 * x(0); },
                 .design = Design::clusters};
       }},
  };
}

/// Test functions of the emulation literature, named for their authors, and functions with idle columns.
inline std::vector<Family> surfaces() {
  return {
      {"Forrester", 6,
       [](Random&, double) -> Truth {
         return {[](const Vector& x) { return square(6 * x(0) - 2) * std::sin(12 * x(0) - 4); }};
       }},
      {"Gramacy and Lee", 25,
       [](Random&, double) -> Truth {
         return {[](const Vector& x) {
           const double t = 0.5 + 2 * x(0);
           return wave(5 * t) / (2 * t) + std::pow(t - 1, 4);
         }};
       }},
      {"Branin", 10,
       [](Random&, double) -> Truth {
         return {[](const Vector& x) {
                   const double a = 15 * x(0) - 5;
                   return square(15 * x(1) - 5.1 * square(a / (2 * pi)) + 5 * a / pi - 6) +
                          10 * (1 - 1 / (8 * pi)) * std::cos(a);
                 },
                 2};
       }},
      {"Ishigami", 40,
       [](Random&, double) -> Truth {
         return {[](const Vector& x) {
                   return wave(x(0) - 0.5) * (1 + 0.1 * std::pow(2 * pi * (x(2) - 0.5), 4)) + 7 * square(wave(x(1)));
                 },
                 3};
       }},
      {"Friedman", 15,
       [](Random& r, double) -> Truth {
         return {[](const Vector& x) {
                   return 10 * std::sin(pi * x(0) * x(1)) + 20 * square(x(2) - 0.5) + 10 * x(3) + 5 * x(4);
                 },
                 5 + r.below(6)};
       }},
      {"borehole", 15,
       [](Random&, double) -> Truth {
         return {[](const Vector& x) {
                   const double radius = 0.05 + 0.1 * x(0);
                   const double reach = std::log((100 + 49900 * x(1)) / radius);
                   const double upper = 63070 + 52530 * x(2);
                   const double loss = 2 * (1120 + 560 * x(6)) * upper / (square(radius) * (9855 + 2190 * x(7)));
                   return 2 * pi * upper * (290 + 120 * (x(3) - x(5))) /
                          (loss + reach * (1 + upper / (63.1 + 52.9 * x(4))));
                 },
                 8};
       }},
      {"field", 40,
       [](Random& r, double n) -> Truth {
         const double most = std::sqrt(n) / 4;
         return {[a = log_between(r, 0.7, most), b = log_between(r, 0.7, most), tilt = 2 * r.uniform()](
                     const Vector& x) { return wave(a * x(0)) * wave(b * x(1) + 0.2) + tilt * x(0); },
                 2};
       }},
      {"one fast column", 40,
       [](Random& r, double n) -> Truth {
         const Index columns = 2 + r.below(7);
         return {[c = log_between(r, 2, n / 14), slope = 2 * r.uniform(),
                  fast = 1 + r.below(columns - 1)](const Vector& x) { return wave(c * x(fast)) + slope * x(0); },
                 columns};
       }},
      {"a fast pair", 100,
       [](Random& r, double n) -> Truth {
         return {[c = log_between(r, 1, std::sqrt(n) / 5)](const Vector& x) { return wave(c * x(0)) * wave(c * x(2)); },
                 3 + r.below(4)};
       }},
  };
}

inline std::vector<Family> composed() {
  return {
      {"two scales, as a sum", 60,
       [](Random& r, double n) -> Truth {
         return {.f = [c = log_between(r, 8, n / 6), size = log_between(r, 0.05, 0.5)](
                          const Vector& x) { return wave(x(0)) + size * wave(c * x(0) + 2 * x(0) * x(0)); },
                 .kernel = [](const Parameter& lengthscale) -> AnyKernel { return RBF{} + RBF{lengthscale}; }};
       }},
      {"harmonics, periodic", 40,
       [](Random& r, double n) -> Truth {
         const double c = log_between(r, 3, n / 10);
         return {.f =
                     [c, first = between(r, 0.2, 1), third = r.uniform()](const Vector& x) {
                       return first * wave(c * x(0)) + wave(2 * c * x(0) + 0.2) + third * wave(3 * c * x(0));
                     },
                 .kernel = [c](const Parameter& lengthscale) -> AnyKernel {
                   return lengthscale.is_set() ? Periodic{1 / c, std::sqrt(lengthscale())} : Periodic{};
                 }};
       }},
      {"trend and season", 40,
       [](Random& r, double n) -> Truth {
         const double c = log_between(r, 4, n / 8);
         return {.f = [c, rise = log_between(r, 1, 30)](
                          const Vector& x) { return rise * x(0) * x(0) + std::exp(wave(c * x(0))); },
                 .kernel = [c](const Parameter& lengthscale) -> AnyKernel {
                   return RBF{lengthscale} + (lengthscale.is_set() ? Periodic{1 / c} : Periodic{});
                 }};
       }},
      {"beats, spectral mixture", 60,
       [](Random& r, double n) -> Truth {
         const double a = log_between(r, 4, n / 10);
         const double b = a * between(r, 1.3, 2.2);
         return {.f = [a, b, rise = 4 * r.uniform()](
                          const Vector& x) { return rise * x(0) + wave(a * x(0)) + 0.5 * wave(b * x(0)); },
                 .kernel = [a, b](const Parameter& lengthscale) -> AnyKernel {
                   return lengthscale.is_set() ? SpectralMixture{3, {0.1, a, b}, Vector::Constant(3, lengthscale())}
                                               : SpectralMixture{};
                 }};
       }},
  };
}

inline std::vector<Family> labels_and_counts() {
  return {
      {"stripes of classes", 40,
       [](Random& r, double n) -> Truth {
         return {.f = [c = log_between(r, 1, n / 20)](const Vector& x) { return 6 * wave(c * x(0)); },
                 .columns = 1 + r.below(3),
                 .response = Response::label};
       }},
      {"chequered classes", 100,
       [](Random& r, double n) -> Truth {
         return {.f = [c = log_between(r, 0.8, std::sqrt(n) / 7)](
                          const Vector& x) { return 10 * wave(c * x(0)) * wave(c * x(1)); },
                 .columns = 2,
                 .response = Response::label};
       }},
      {"seasonal counts", 25,
       [](Random& r, double n) -> Truth {
         return {.f = [c = log_between(r, 1, n / 10),
                       level = between(r, 0.5, 4)](const Vector& x) { return level + wave(c * x(0)) + x(0); },
                 .response = Response::count};
       }},
      {"a hot spot of counts", 60,
       [](Random& r, double n) -> Truth {
         return {.f = [width = log_between(r, 1 / std::sqrt(n), 0.3)](
                          const Vector& x) { return 0.5 + 3 * bump(std::hypot(x(0) - 0.4, x(1) - 0.6) / width); },
                 .columns = 2,
                 .response = Response::count};
       }},
  };
}

inline std::vector<Family> all_families() {
  std::vector<Family> all;
  for (const auto group : {curves, surfaces, composed, labels_and_counts}) {
    for (const Family& family : group()) all.push_back(family);
  }
  return all;
}

}  // namespace gpstack::test::problems
