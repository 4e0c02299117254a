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
  /// Why it could not be fitted to its next fold. It then runs no more, and is judged by those that it has.
  std::exception_ptr failure{};

  Index rows_scored() const {
    Index rows = 0;
    for (const Verdict& verdict : verdicts) rows += verdict.scores.size();
    return rows;
  }

  /// The mean log density of all its held-out rows.
  double score() const {
    double sum = 0;
    for (const Verdict& verdict : verdicts) sum += view(verdict.scores).sum();
    return sum / static_cast<double>(std::max<Index>(rows_scored(), 1));
  }
};

class Race {
 public:
  using Field = std::vector<std::size_t>;
  /// So many held-out rows show what is wrong with a model.
  static constexpr Index telling_rows = 300;

  /// `pulse` is called on the caller's thread alone.
  Race(const Table& rows, const Budget& budget, std::uint64_t seed, Pulse pulse)
      : table_(rows), budget_(budget), seed_(seed), pulse_(std::move(pulse)), plain_(features_of_table(rows, false)) {
    const Splitter splitter(rows, plain_.rows.x, rows.is_forecast ? time_feature() : std::nullopt, seed);
    all_rows = splitter.order();
    folds = splitter.folds();
  }

  const Table& table() const { return table_; }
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
  /// `each`. Each race adds `allowance` to the work in hand, and after the first fold another is begun only if that
  /// is likely to cover it.
  std::optional<std::size_t> run(Field field, double each, double allowance) {
    in_hand_ = std::max(in_hand_, 0.0) + allowance;
    for (std::size_t f = 0; f < folds.size(); ++f) {
      if (f > 0 && (stopped || field.size() <= 1 || likely_work(field, f) > in_hand_)) break;
      run_folds(field, f + 1, each);
      std::erase_if(field, [&](std::size_t e) { return entrants[e].verdicts.empty(); });
      const Field before = field;
      std::erase_if(field, [&](std::size_t e) { return is_out(e, before); });
    }
    return field.empty() ? std::nullopt : std::optional(winner_of(field));
  }

  /// Brings each of the field to so many folds. Small fits run side by side, since one cannot keep the threads busy.
  void run_folds(const Field& field, std::size_t count, double each) {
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
    for (Attempt& attempt : attempts) {
      if (!side_by_side && !stopped) make(attempt, each, [&] { return goes_on(); });
      // A fit that was stopped is kept only if there is no other.
      if (!side_by_side && stopped && !entrants.front().fits.empty()) break;
      Entrant& entrant = entrants[attempt.entrant];
      if (attempt.failure) entrant.failure = attempt.failure;
      if (attempt.fit && !entrant.failure) {
        in_hand_ -= attempt.fit->work;
        entrant.fits.push_back(std::move(*attempt.fit));
        entrant.verdicts.push_back(std::move(attempt.verdict));
      }
      goes_on();
    }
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
    Learned learned = own.learn(fold.train, budget_.fair_work(work, entrant.design, start != nullptr), start, pulse);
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
      // Few rows may lack the rare ones that tell two models apart, and the standard error does not show that.
      if (gain.rows < telling_rows / 2 && gain.mean > -1) return false;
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
  double in_hand_{};
};

}  // namespace gpstack::detail
