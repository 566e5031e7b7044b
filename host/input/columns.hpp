// Which of a file's columns are read, and as what.
#pragma once

#include "host/input/data.hpp"
#include "host/input/settings.hpp"

namespace latentsweep::host {

struct LeftOut {
  std::string name;
  std::string title;  // as `column_title`
  std::string reason;
};

struct ColumnChoice {
  std::optional<std::size_t> label = {};   // positions are from 0
  std::vector<std::size_t> features = {};  // the candidates, in the order of use
  bool named = false;                      // by the user, so none may be left out as text
  std::vector<LeftOut> left_out = {};
  std::map<std::string, std::vector<std::size_t>> side = {};  // by the option that sets them aside
  bool row_names = false;                                     // whether the first column holds them
  bool side_only = false;                                     // the file has no features
  bool new_rows = false;  // for a trained model, which needs no side column
};

// `aux_file` is --aux-file.
std::string flag_for(std::string key);

// How messages name a column: `"Gata6"`, or `3` where it has no name.
std::string column_title(const NamedColumn& column);
std::string column_title(const std::vector<std::string>& header, std::size_t position);

// `column 3`, for position 2.
std::string name_by_position(std::size_t position);

// A column's name, or `column 3` where it has none.
std::string column_name(const std::vector<std::string>& header, std::size_t position);

// What follows --drop to leave it out.
std::string drop_word(const NamedColumn& column);

LeftOut left_out(const std::vector<std::string>& header, std::size_t position, std::string reason);

// The columns before `first` and from `end` on. In the file, `offset` others come before `names`.
std::vector<LeftOut> annotations_around(std::vector<std::string> names, std::size_t first,
                                        std::size_t end, std::size_t offset);

// ` Left out: ROWS; "a", "b" (text); "c" (IDs).`, or nothing.
std::string left_out_sentence(const std::vector<LeftOut>& columns, const std::string& rows = "");

// Applies --label, --columns and --drop, and sets aside the study's columns. Throws InputError.
ColumnChoice choose_columns(const std::vector<std::string>& header, const ReadSettings& settings,
                            const StudyNeeds& study, const std::string& source);

// Sets every column but the row names aside, under `key`.
ColumnChoice choose_all_aside(const std::vector<std::string>& header, const std::string& key);

// Finds a trained model's features by name, and those of its side columns that are there. Throws
// InputError.
ColumnChoice choose_as_trained(const std::vector<std::string>& header, const ColumnLayout& trained,
                               const std::string& source);

}  // namespace latentsweep::host
