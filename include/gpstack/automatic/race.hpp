// The trials: designs are fitted and scored fold by fold, and those that fall behind are dropped.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "gpstack/automatic/learner.hpp"
#include "gpstack/automatic/verdict.hpp"

namespace gpstack::detail {

/// Entrants are numbered as they enter, and a later one counts as less simple.
struct Entrant {
  Design design{};
  /// The entrant whose values on each fold are this one's start.
  std::optional<std::size_t> parent{};
  /// For each fold that it has run, from the first.
  std::vector<Learned> fits{};
  std::vector<Verdict> verdicts{};
  /// Why it could not be fitted to its first fold. After a later failure it keeps its verdicts, and runs no more.
  std::exception_ptr failure{};

  /// The mean log density of all its held-out rows.
  double score() const {
    double sum = 0;
    double rows = 0;
    for (const Verdict& verdict : verdicts) {
      sum += view(verdict.scores).sum();
      rows += static_cast<double>(verdict.scores.size());
    }
    return sum / std::max(rows, 1.0);
  }
};

class Race {
 public:
  using Field = std::vector<std::size_t>;

  /// `pulse` is called on the caller's thread alone.
  Race(const Table& table, const Budget& budget, std::uint64_t seed, Pulse pulse)
      : table_(table), budget_(budget), seed_(seed), pulse_(std::move(pulse)), plain_(features_of_table(table, false)) {
    const Splitter splitter(table, plain_.rows.x, time_feature(), seed);
    all_rows = splitter.order();
    folds = splitter.folds();
  }

  const Features& features(bool straightened) const { return straightened && straightened_ ? *straightened_ : plain_; }
  std::optional<Index> time_feature() const {
    return table_.time ? std::optional(plain_.encoding.first_feature(*table_.time)) : std::nullopt;
  }
  Learner learner(const Design& design) const {
    return {table_, features(design.straightened), budget_, design, seed_};
  }

  std::size_t enter(Design design, std::optional<std::size_t> parent = {}) {
    if (design.straightened && !straightened_) straightened_ = features_of_table(table_, true);
    entrants.push_back({std::move(design), parent});
    return entrants.size() - 1;
  }

  /// Returns the simplest of the field that is level with the best, unless none could be scored. Each fit gets the work
  /// `each`. After the first fold, another is begun only if it is likely to keep the whole within `total`.
  std::optional<std::size_t> run(Field field, double each, double total) {
    double spent = 0;
    for (std::size_t f = 0; f < folds.size() && !stopped; ++f) {
      if (f > 0 && (field.size() <= 1 || spent + likely_work(field, f) > total)) break;
      spent += run_folds(field, f + 1, each);
      std::erase_if(field, [&](std::size_t e) { return entrants[e].verdicts.empty() || entrants[e].failure; });
      const Field before = field;
      std::erase_if(field, [&](std::size_t e) { return is_out(e, before); });
    }
    std::erase_if(field, [&](std::size_t e) { return entrants[e].verdicts.empty(); });
    return field.empty() ? std::nullopt : std::optional(winner_of(field));
  }

  /// Brings each of the field to so many folds, and returns the work that took. Small fits run side by side, since one
  /// alone cannot keep the threads busy.
  double run_folds(const Field& field, std::size_t count, double each) {
    std::vector<Attempt> attempts;
    for (const std::size_t e : field) {
      for (std::size_t f = entrants[e].fits.size(); f < std::min(count, folds.size()) && !entrants[e].failure; ++f)
        attempts.push_back({e, f});
    }
    const bool side_by_side = each <= budget_.trial && attempts.size() > 1;
    if (side_by_side) {
      // The later entrants are the slower, so they start first.
      Workers().run(std::ssize(attempts), product_of(each, attempts.size()),
                    [&](Index n, Scratch&) { make(attempts.rbegin()[n], each, [] { return true; }); });
    }
    double spent = 0;
    for (Attempt& attempt : attempts) {
      if (!side_by_side && !stopped) make(attempt, each, [&] { return goes_on(); });
      Entrant& entrant = entrants[attempt.entrant];
      if (attempt.failure) entrant.failure = attempt.failure;
      if (attempt.fit && !entrant.failure) {
        spent += attempt.fit->work;
        entrant.fits.push_back(std::move(*attempt.fit));
        entrant.verdicts.push_back(std::move(attempt.verdict));
      }
      goes_on();
    }
    return spent;
  }

  /// Calls the pulse, unless it has asked to stop already.
  bool goes_on() {
    stopped = stopped || !pulse_();
    return !stopped;
  }

  Lead lead(std::size_t of, std::size_t over) const {
    return Lead::of(entrants[of].verdicts, entrants[over].verdicts, folds);
  }

  std::vector<Entrant> entrants;
  Rows all_rows;
  std::vector<Fold> folds;
  bool stopped{};

 private:
  struct Attempt {
    std::size_t entrant{};
    std::size_t fold{};
    std::optional<Learned> fit{};
    Verdict verdict{};
    std::exception_ptr failure{};
  };

  void make(Attempt& attempt, double work, const Pulse& pulse) const try {
    const Entrant& entrant = entrants[attempt.entrant];
    const Fold& fold = folds[attempt.fold];
    const Learner own = learner(entrant.design);
    const Regression* start = nullptr;
    if (entrant.parent && attempt.fold < entrants[*entrant.parent].fits.size())
      start = &std::get<Regression>(entrants[*entrant.parent].fits[attempt.fold].model);
    // Sites would otherwise leave a solver too few rows for a fair trial, and many layers too few steps.
    if (!entrant.design.is_deep() && work <= budget_.trial) work *= std::cbrt(repeats_of(entrant.design));
    if (entrant.design.depth > 2) work *= static_cast<double>(entrant.design.depth + 2) / 4;
    Learned learned = own.learn(fold.train, work, start, pulse);
    const PlainInference model = own.conditioned_on(fold.train, learned.model);
    attempt.verdict = judge(*inference_of(model).posterior(), own.data(fold.test), table_);
    learned.work += own.conditioning_work(std::ssize(fold.train));
    attempt.fit = std::move(learned);
  } catch (const Error&) {
    attempt.failure = std::current_exception();
  }

  double likely_work(const Field& field, std::size_t fold) const {
    double work = 0;
    for (const std::size_t e : field) work += entrants[e].fits.size() == fold ? entrants[e].fits.back().work : 0;
    return work;
  }

  std::size_t winner_of(const Field& field) const {
    std::size_t winner = field.front();
    for (const std::size_t e : field) {
      if (const Lead gain = lead(e, winner); gain.mean > gain.margin()) winner = e;
    }
    return winner;
  }

  /// An entrant is out if it is unlikely to beat a simpler one, clearly behind a less simple one, or so near the
  /// winner that more folds could gain nothing.
  bool is_out(std::size_t entrant, const Field& field) const {
    const std::size_t winner = winner_of(field);
    const auto is_beaten_by = [&](std::size_t other) {
      const Lead gain = lead(entrant, other);
      if (other == winner && std::abs(gain.mean) + 2 * gain.standard_error < 0.03) return true;
      return other < entrant ? gain.mean + gain.standard_error < gain.margin()
                             : other > entrant && gain.mean + 2.5 * gain.standard_error < -gain.margin();
    };
    return entrant != winner && std::ranges::any_of(field, is_beaten_by);
  }

  const Table& table_;
  const Budget& budget_;
  std::uint64_t seed_;
  Pulse pulse_;
  Features plain_;
  std::optional<Features> straightened_;
};

}  // namespace gpstack::detail
