// Model-predictive control of a pendulum whose dynamics are learned as it runs, on a budget of rows. Each step plans
// through a few whole functions drawn from the posterior, so a plan meets the same error of the model at every stage.
#include <Eigen/Cholesky>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

#include "gpstack/gpstack.hpp"
#include "gpstack/tools.hpp"
#include "support/plot.hpp"

using namespace gpstack;
using namespace gpstack::examples;

namespace {

constexpr double dt = 0.05;
constexpr int horizon = 20;
constexpr int steps = 600;
constexpr Index budget = 60;
constexpr double most_torque = 8;

/// The angle and the speed.
using State = Eigen::Vector2d;
/// A torque for each stage of the horizon.
using Plan = Eigen::Matrix<double, horizon, 1>;
/// It maps the angle, the speed and the torque to the acceleration.
using Dynamics = ExactGP<Matern52, ConstantMean, Gaussian>;

State advanced(const State& state, double acceleration) {
  const double speed = state(1) + dt * acceleration;
  return {state(0) + dt * speed, speed};
}

/// Unknown to the controller: gravity, friction that is uneven around the bearing, a motor that saturates, and gusts.
double true_acceleration(const State& state, double torque, tools::Random& random) {
  const double friction = (0.8 + 0.3 * std::cos(2 * state(0))) * std::tanh(state(1)) + 0.2 * state(1);
  return 12 * std::tanh(torque / 12) - 9.81 * std::sin(state(0)) - friction + 0.1 * random.normal();
}

double wanted_angle(int step) { return 0.6 * std::sin(1.3 * step * dt) + 0.3 * std::sin(0.37 * step * dt); }

/// One Gauss–Newton step on the squared error of tracking, averaged over the draws. The plan is warm, so one is enough.
void improve(Plan& plan, const State& start, int step, const std::vector<FunctionDraw>& draws) {
  constexpr double effort = 1e-4;
  constexpr double damping = 1e-3;
  using Square = Eigen::Matrix<double, horizon, horizon>;
  Square curvature = (effort + damping) * Square::Identity();
  Plan slope = effort * plan;
  Vector acceleration;
  Matrix jacobian;
  for (const FunctionDraw& f : draws) {
    State state = start;
    Plan angle_by_plan = Plan::Zero();
    Plan speed_by_plan = Plan::Zero();
    for (int stage = 0; stage < horizon; ++stage) {
      f.gradient(Eigen::Vector3d(state(0), state(1), plan(stage)), acceleration, jacobian);
      state = advanced(state, acceleration(0));
      speed_by_plan += dt * (jacobian(0) * angle_by_plan + jacobian(1) * speed_by_plan);
      speed_by_plan(stage) += dt * jacobian(2);
      angle_by_plan += dt * speed_by_plan;
      const Plan share = angle_by_plan / static_cast<double>(draws.size());
      curvature.noalias() += share * angle_by_plan.transpose();
      slope += share * (state(0) - wanted_angle(step + stage + 1));
    }
  }
  plan = (plan - curvature.llt().solve(slope)).cwiseMax(-most_torque).cwiseMin(most_torque);
}

/// Whether the angle at the end of the plan, on the real pendulum, is inside the 95% band of the model's rollouts.
bool band_holds(const Dynamics& gp, const State& start, const Plan& plan, tools::Random& random) {
  const double gusts = std::sqrt(gp.get("likelihood.variance")(0));
  std::vector<double> ends;
  Vector acceleration;
  for (const FunctionDraw& f : gp.sample_functions({.count = 119, .seed = random.bits(), .frequencies = 64})) {
    State state = start;
    for (const double torque : plan) {
      f.value(Eigen::Vector3d(state(0), state(1), torque), acceleration);
      state = advanced(state, acceleration(0) + gusts * random.normal());
    }
    ends.push_back(state(0));
  }
  State state = start;
  for (const double torque : plan) state = advanced(state, true_acceleration(state, torque, random));
  // One more draw would fall outside the third of 119 from either end 6 times in 120.
  std::ranges::sort(ends);
  return state(0) >= ends[2] && state(0) <= ends[116];
}

struct Record {
  std::vector<double> microseconds;
  std::vector<double> angles;
  double squared_error{};
  int bands{};
  int held{};
};

void run(std::uint64_t seed, Record& record) {
  tools::Random random(seed);
  constexpr Index first_readings = 40;
  Matrix x(first_readings + steps, 3);
  Vector y(x.rows());
  Index readings = 0;
  State state{0, 0};
  const auto apply = [&](double torque) {
    x.row(readings) << state(0), state(1), torque;
    y(readings) = true_acceleration(state, torque, random);
    state = advanced(state, y(readings++));
  };
  // Two seconds of random torques give the first model.
  while (readings < first_readings) apply(most_torque * (2 * random.uniform() - 1));
  Dynamics gp;
  gp.fit(x.topRows(readings), y.head(readings), {.samples = 4});

  Plan plan = Plan::Zero();
  for (int step = 0; step < steps; ++step) {
    const auto start = std::chrono::steady_clock::now();
    improve(plan, state, step, gp.sample_functions({.count = 4, .seed = random.bits(), .frequencies = 64}));
    const State before = state;
    apply(plan(0));
    const Dynamics planner = gp;
    gp.add(x.row(readings - 1), y.row(readings - 1));
    gp.thin(budget);
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    record.microseconds.push_back(taken.count());
    record.angles.push_back(state(0));

    if (step % 10 == 0) {
      ++record.bands;
      record.held += band_holds(planner, before, plan, random) ? 1 : 0;
    }
    if (2 * step >= steps) record.squared_error += std::pow(state(0) - wanted_angle(step + 1), 2);
    plan.head<horizon - 1>() = plan.tail<horizon - 1>().eval();
    if (step % 100 != 19) continue;
    // The kept rows lie too far apart to show the noise, so the parameters are learned on the latest readings as they
    // came. A real controller would leave this to another thread.
    const Index window = std::min<Index>(readings, 120);
    const Dynamics kept = gp;
    gp.fit(x.middleRows(readings - window, window), y.segment(readings - window, window), {.samples = 4});
    gp.condition(kept.training_inputs(), kept.training_targets());
  }
}

/// Draws the first run: the swing, and by how much it misses the wanted one.
Figure picture_of(const Record& record) {
  const Vector time = Vector::LinSpaced(steps, dt, steps * dt);
  const Vector angle = Vector::Map(record.angles.data(), steps);
  Vector wanted(steps);
  for (int step = 0; step < steps; ++step) wanted(step) = wanted_angle(step + 1);
  Figure figure({.columns = 2, .panel_width = 500, .panel_height = 300});
  figure.panel(0).title("The swing").x_axis({"seconds"}).y_axis({"angle, rad"});
  figure.panel(0).line(time, angle, {"pendulum"}).line(time, wanted, {.label = "wanted", .size = 0.7, .dashed = true});
  figure.panel(1).title("The tracking error").x_axis({"seconds"}).y_axis({"mrad"});
  figure.panel(1).line(time, 1000 * (angle - wanted));
  return figure;
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int runs = 5;
  set_threads(1);
  Record record;
  for (std::uint64_t seed = 0; seed < runs; ++seed) run(seed, record);
  std::ranges::sort(record.microseconds);
  std::cout.precision(3);
  std::cout << "RMS tracking error in the second half, mrad: "
            << 1000 * std::sqrt(2 * record.squared_error / (runs * steps)) << "\nshare of " << record.bands
            << " true paths inside the 95% band, " << horizon
            << " steps ahead: " << static_cast<double>(record.held) / record.bands << "\na control step, us: median "
            << record.microseconds[runs * steps / 2] << ", 99th percentile "
            << record.microseconds[runs * steps * 99 / 100] << '\n';

  const char* const path = argc > 1 ? argv[1] : "pendulum.svg";
  picture_of(record).save(path);
  std::cout << "Wrote " << path << '\n';
}
