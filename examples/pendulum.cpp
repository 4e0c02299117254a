// A controller that learns a pendulum's friction as it runs. One thread controls at 1 kHz and never waits for the
// other, which keeps a GP on a sliding window and hands over snapshots of it.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <iostream>
#include <mutex>
#include <optional>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "gpstack/gpstack.hpp"

using namespace gpstack;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

namespace {

constexpr double dt = 0.001;
constexpr int ticks = 10000;
constexpr double gravity = 9.81;

/// The angle and the speed.
using State = Eigen::RowVector2d;

/// Unknown to the controller: dry, viscous and uneven around the bearing, and it fades as the bearing warms.
double friction(const State& state, double time) {
  const double dry = (1.2 + 0.4 * std::cos(2 * state(0))) * std::tanh(5 * state(1));
  return (1 - 0.03 * time) * (dry + 0.5 * state(1));
}

struct Reading {
  State state;
  double friction;
};

class Learner {
 public:
  Learner() { inbox_.reserve(ticks); }
  ~Learner() {
    done_ = true;
    thread_.join();
  }

  /// Leaves a reading and takes any newer snapshot, unless that would mean waiting. The old snapshot goes back to the
  /// learner's thread to be freed.
  void trade(const Reading& reading, std::optional<Predictor>& snapshot) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    inbox_.push_back(reading);
    if (std::exchange(is_new_, false)) snapshot.swap(snapshot_);
  }

 private:
  void learn() {
    constexpr Index window = 150;
    ExactGP gp{Matern52{}, ZeroMean{}, Gaussian{}};
    for (int unfitted = 0; !done_; std::this_thread::sleep_for(20ms)) {
      for (const Reading& reading : take_readings()) {
        gp.add(reading.state, Vector{{reading.friction}});
        if (gp.rows() > window) gp.remove(0);
        ++unfitted;
      }
      if (unfitted >= 25) {
        gp.fit(gp.training_inputs(), gp.training_targets());
        unfitted = 0;
      }
      if (gp.rows() >= 25) publish(Predictor(gp));
    }
  }
  std::vector<Reading> take_readings() {
    const std::scoped_lock lock(mutex_);
    std::vector<Reading> taken = inbox_;
    inbox_.clear();
    return taken;
  }
  void publish(Predictor predictor) {
    const std::scoped_lock lock(mutex_);
    snapshot_ = std::move(predictor);
    is_new_ = true;
  }

  std::mutex mutex_;
  std::vector<Reading> inbox_;
  std::optional<Predictor> snapshot_;
  bool is_new_{};
  std::atomic<bool> done_{false};
  std::thread thread_{[this] { learn(); }};
};

/// Follows a swing for ten seconds, in real time if there is a learner.
void track(Learner* learner) {
  std::mt19937 random(0);
  std::normal_distribution<double> sensor_noise(0, 0.05);
  std::optional<Predictor> snapshot;
  const Matrix one(1, 1);
  Prediction learned{one, one, one, one};
  std::vector<double> microseconds;
  microseconds.reserve(ticks);
  Vector errors(ticks);
  State state{0, 2.5};

  const Clock::time_point start = Clock::now();
  for (int tick = 0; tick < ticks; ++tick) {
    const double time = tick * dt;
    const double wanted = std::sin(2.5 * time);
    errors(tick) = wanted - state(0);
    double torque = gravity * std::sin(state(0)) - 2.5 * 2.5 * wanted;
    torque += 25 * errors(tick) + 10 * (2.5 * std::cos(2.5 * time) - state(1));
    if (snapshot) {
      const Clock::time_point asked = Clock::now();
      snapshot->predict(state, learned);
      microseconds.push_back(std::chrono::duration<double, std::micro>(Clock::now() - asked).count());
      torque += learned.mean(0) / (1 + learned.epistemic(0));  // less where the GP is unsure
    }

    const double without_friction = torque - gravity * std::sin(state(0));
    const double acceleration = without_friction - friction(state, time);
    if (learner != nullptr) {
      if (tick % 20 == 0) learner->trade({state, without_friction - (acceleration + sensor_noise(random))}, snapshot);
      std::this_thread::sleep_until(start + tick * 1ms);
    }
    state(1) += dt * acceleration;
    state(0) += dt * state(1);
  }

  const auto milliradians = [](const Vector& e) { return 1000 * std::sqrt(e.cwiseAbs2().mean()); };
  std::cout << (learner != nullptr ? "with the GP:    " : "without the GP: ") << "RMS tracking error "
            << milliradians(errors) << " mrad, and " << milliradians(errors.tail(ticks / 2)) << " in the second half\n";
  if (microseconds.empty()) return;
  std::ranges::sort(microseconds);
  std::cout << "latency of a prediction: median " << microseconds[microseconds.size() / 2] << " us, 99th percentile "
            << microseconds[microseconds.size() * 99 / 100] << " us\n";
}

}  // namespace

int main() {
  std::cout.precision(3);
  track(nullptr);
  Learner learner;
  track(&learner);
}
