// What the file of an `AutoGP` holds beside its model: the encoding of the columns, and the record of the choice.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "gpstack/inference/encoded/choice.hpp"
#include "gpstack/inference/encoded/encoding.hpp"
#include "gpstack/io/sections.hpp"

namespace gpstack::detail {

inline void write_encoding(const Encoding& encoding, const SectionWriter& out) {
  Matrix table(encoding.inputs(), 5);
  for (Index j = 0; const ColumnCode& column : encoding.columns) {
    for (Index n = 0; const double value :
                      {column.origin, column.softness, column.centre, column.spread, column.flagged ? 1.0 : 0.0})
      table(j, n++) = value;
    if (column.is_category()) {
      out.put(text("levels.", j), column.levels);
      out.put(text("codes.", j), column.codes);
      if (column.training_codes.size() > 0) out.put(text("training_codes.", j), column.training_codes);
    }
    ++j;
  }
  out.put("columns", table);
  out.put("donors", encoding.donors);
  if (encoding.precision.size() > 0) out.put("precision", encoding.precision);
}

inline void read_categories(ColumnCode& column, Index j, const SectionReader& in) {
  column.codes = in.finite(text("codes.", j));
  if (column.codes.size() == 0) in.refuse(text("codes.", j), "is empty, but must have values");
  column.levels = in.finite(text("levels.", j), column.codes.rows());
  if (in.has(text("training_codes.", j)))
    column.training_codes =
        in.finite(text("training_codes.", j), column.codes.rows(), ColumnCode::parts * column.width());
  const double* const first = column.levels.data();
  const double* const end = first + column.levels.size();
  if (std::adjacent_find(first, end, std::greater_equal<>()) != end) in.refuse(text("levels.", j), "must rise");
}

/// The model that it is for has so many `features`.
inline Encoding read_encoding(const SectionReader& in, Index features) {
  const Matrix table = in.finite("columns");
  in.check_shape("columns", table, table.rows(), 5);
  Encoding encoding;
  for (Index j = 0; j < table.rows(); ++j) {
    ColumnCode column{table(j, 0), table(j, 1), table(j, 2), table(j, 3), {}, {}, table(j, 4) != 0};
    if (column.softness < 0 || column.spread <= 0)
      in.refuse("columns", "needs a softness of 0 or more and a spread above 0 in row ", j);
    if (in.has(text("levels.", j))) read_categories(column, j, in);
    encoding.columns.push_back(std::move(column));
  }
  if (encoding.features() != features)
    in.refuse("columns", "gives ", encoding.features(), " features, but the model has ", features, " inputs");
  const Index width = encoding.first_feature(encoding.inputs());
  encoding.donors = in.finite("donors");
  in.check_shape("donors", encoding.donors, std::clamp<Index>(encoding.donors.rows(), 2, 1024), width);
  if (in.has("precision")) encoding.precision = in.finite("precision", width, width);
  return encoding;
}

inline void write_choice(const Choice& choice, const SectionWriter& out) {
  out.put("description", choice.description);
  out.put("rows_left_out", choice.rows_left_out);
  out.put("classification", choice.options.task == Task::classification);
  out.put("effort", choice.options.effort);
  if (choice.options.time) out.put("time", *choice.options.time);
  for (std::size_t n = 0; n < choice.notes.size(); ++n) out.put(text("notes.", n), choice.notes[n]);
  for (Index n = 0; const Trial& trial : choice.trials) {
    const SectionWriter own = out.enter(text("trials.", n++));
    own.put("description", trial.description);
    own.put("log_likelihood", trial.log_likelihood);
    own.put("standard_error", trial.standard_error);
    own.put("rows", trial.rows);
    own.put("chosen", trial.chosen);
  }
}

inline Choice read_choice(const SectionReader& in, const Encoding& encoding) {
  Choice choice{.description = in.string("description"), .rows_left_out = in.count("rows_left_out")};
  AutoOptions& options = choice.options;
  options.task = in.flag("classification") ? Task::classification : Task::regression;
  for (Index j = 0; j < encoding.inputs(); ++j) {
    if (encoding.columns[to_size(j)].is_category()) options.categorical.push_back(j);
  }
  options.effort = in.finite("effort", 1)(0);
  check_effort(options.effort);
  if (in.has("time")) options.time = in.count("time", 0, encoding.inputs() - 1);
  while (in.has(text("notes.", choice.notes.size())))
    choice.notes.push_back(in.string(text("notes.", choice.notes.size())));
  while (in.has(text("trials.", choice.trials.size(), ".description"))) {
    const SectionReader own = in.enter(text("trials.", choice.trials.size()));
    choice.trials.push_back({own.string("description"), own.any_numbers("log_likelihood", 1)(0),
                             own.any_numbers("standard_error", 1)(0), own.count("rows"), own.flag("chosen")});
  }
  return choice;
}

}  // namespace gpstack::detail
