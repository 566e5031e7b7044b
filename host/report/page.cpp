#include "host/report/figures.hpp"

#include <fmt/format.h>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::TrialStatus;

constexpr std::size_t kSectionsBytes = 4'000'000;
constexpr std::size_t kMostSentences = 10;
constexpr std::size_t kFoldedSentences = 100;
constexpr std::size_t kMostItems = 30;
constexpr std::size_t kMostRows = 60;
constexpr std::size_t kLongestText = 1500;
constexpr std::size_t kScoresPerTable = 4;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>latentsweep report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 1290px;
       margin: 0 auto; padding: 1em; overflow-wrap: anywhere }
p, li { max-width: 56em }
a { color: #005a8d }
h1 { font-size: 1.1em; color: #555; margin: 0 }
section > h2 { border-top: 1px solid #ccc; margin-top: 1.5em; padding-top: 0.8em }
.answer { border-left: 4px solid #0072B2; padding-left: 0.9em; margin: 1.3em 0 }
.answer h2 { font-size: 1em; margin: 0 }
.answer p { margin: 0.4em 0 }
.answer .lead { font-size: 1.3em; line-height: 1.35; max-width: 44em }
.warning { background: #fdf0e6; padding: 0.3em 0.7em }
.figures { display: flex; flex-wrap: wrap; gap: 1.8em 2em }
figure { margin: 0; max-width: 100%; break-inside: avoid }
figure h4 { margin: 0 0 0.3em }
.panels { display: flex; flex-wrap: wrap; align-items: flex-start }
.panels svg { max-width: 100%; height: auto }
.legend { font-size: 13px; display: flex; flex-wrap: wrap; gap: 0 1em }
.legend svg { vertical-align: -3px }
figcaption, .caption { color: #555; font-size: 13px; margin-top: 0.3em; max-width: 60em }
.table, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 0.2em 0.7em; text-align: right; border-bottom: 1px solid #ddd }
pre { background: #f4f4f4; padding: 0.7em; white-space: pre-wrap }
details { margin: 0.6em 0 }
details .table { margin: 1em 0 }
summary { cursor: pointer }
.options { columns: 20em; list-style: none; padding: 0; font: 13px/1.6 monospace }
</style>
</head>
<body>
<h1>latentsweep report</h1>
)";

std::string element(std::string_view tag, std::string_view text, std::string_view kind = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag,
                     kind.empty() ? "" : fmt::format(" class=\"{}\"", kind),
                     escaped(shortened(text, kLongestText)));
}

std::string paragraph(std::string_view text, std::string_view kind = "") {
  return element("p", text, kind) + '\n';
}

std::string grouped(Index count) {
  return split(counted(count, ""), ' ')[0];
}

std::string link(const std::string& address, std::string_view text) {
  return fmt::format("<a href=\"{}\">{}</a>", escaped(address), escaped(text));
}

std::vector<std::string> first_of(std::vector<std::string> items, std::size_t most) {
  if (items.size() <= most + 1) return items;
  items[most] = fmt::format("And {} more.", items.size() - most);
  items.resize(most + 1);
  return items;
}

std::string list(const std::vector<std::string>& items, std::string_view attributes = "") {
  std::string html = fmt::format("<ul{}>\n", attributes);
  for (const std::string& item : items) html += element("li", item) + '\n';
  return html + "</ul>\n";
}

std::string bullets(std::string_view heading, const std::vector<std::string>& items) {
  return items.empty() ? "" : element("h3", heading) + list(first_of(items, kMostItems));
}

std::string folded(std::string_view heading, const std::string& html) {
  return "<details>\n" + element("summary", heading) + '\n' + html + "</details>\n";
}

std::string table(const TextRows& rows) {
  std::string html = "<div class=\"table\"><table>\n";
  for (const std::vector<std::string>& row : evenly_chosen(rows, kMostRows + 1)) {
    const char* const tag = html.ends_with("<table>\n") ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row) html += element(tag, cell);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

// The axes and counts that are the same in every row go last, so that a phone shows the scores.
std::string score_table(const Summary& summary, const std::vector<std::string>& scores) {
  TextRows rows = readable_summary(summary, scores);
  const auto leading = std::ssize(summary.study().grid.names()) + 2;
  for (auto column = leading - 1; column >= 0 && rows.size() > 2; --column) {
    const auto differs = [&](const auto& row) { return row[column] != rows[1][column]; };
    if (std::any_of(rows.begin() + 1, rows.end(), differs)) continue;
    for (auto& row : rows) std::rotate(row.begin() + column, row.begin() + column + 1, row.end());
  }
  return table(rows);
}

// The conclusion, with all that a reader should know before trusting it.
std::string answer(const StudyResults& study, std::size_t bytes) {
  std::vector<std::string> warnings;
  for (const auto& [status, what] :
       {std::pair{TrialStatus::failed, "failed, and the means leave them out"},
        {TrialStatus::not_converged, "did not converge, and the means include them"},
        {TrialStatus::ok, "came with a remark, which is given below"}}) {
    const Index count = study.count_trials([wanted = status](const engine::Trial& trial) {
      return trial.status == wanted && (wanted != TrialStatus::ok || !trial.message.empty());
    });
    if (count == 0) continue;
    warnings.push_back(
        fmt::format("{} of {} {}.", grouped(count), counted(study.finished(), "trial"), what));
  }
  for (const Remark& remark : study.remarks) {
    if (remark.kind == Remark::Kind::warning) warnings.push_back(remark.sentence());
  }
  std::string html =
      fmt::format("<div class=\"answer\">\n<h2>{}</h2>\n", link('#' + study.name, study.name));
  std::vector<std::string> sentences = first_of(conclusion(study), kFoldedSentences);
  if (!sentences.empty()) {
    const std::size_t stop = sentences[0].find(". ");
    const std::size_t lead = stop == std::string::npos ? stop : stop + 1;
    html += paragraph(sentences[0].substr(0, lead), "lead");
    sentences[0].erase(0, lead);
  }
  std::erase(sentences, "");
  std::string rest;
  for (std::size_t i = 0; i < sentences.size() && html.size() + rest.size() < bytes; ++i) {
    (i < kMostSentences ? html : rest) += paragraph(trimmed(sentences[i]));
  }
  if (!rest.empty()) html += folded("The rest of the conclusion", rest);
  for (const std::string& warning : first_of(warnings, kMostSentences)) {
    html += paragraph(warning, "warning");
    if (html.size() > bytes) break;
  }
  return html + "</div>\n";
}

std::string gallery(const DrawnStudy& drawn, std::size_t bytes) {
  const StudyResults& study = drawn.summary.study();
  if (!study.failure.empty()) return "";
  if (drawn.figures.empty()) return paragraph("No trial has a score to draw.", "warning");
  std::string shown;
  std::vector<std::string> linked;
  for (const DrawnFigure& figure : drawn.figures) {
    const std::string html = figure_html(figure, study.name);
    if (shown.size() + html.size() <= bytes) {
      shown += html;
    } else {
      linked.push_back(link(figure_path(study.name, figure.name), figure.name));
    }
  }
  std::string html = paragraph(
      "Markers are means, bars their 95% intervals, and pale points single trials.", "caption");
  html += "<div class=\"figures\">\n" + shown + "</div>\n";
  if (linked.empty()) return html;
  return html + fmt::format("<p>More figures: {}.</p>\n", listed(linked, linked.size()));
}

// All but the headline scores, in tables narrow enough to read.
std::string more_scores(const Summary& summary, std::size_t bytes) {
  const StudyResults& study = summary.study();
  const std::vector<std::string>& headline = study.findings.headline_scores;

  if (study.trials.size() > kMostRows) return "";
  std::vector<std::string> names = study.score_names;
  for (const Column& column : study.findings.summary_columns.columns) names.push_back(column.name);
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(headline, name) > 0 ||
           readable_summary(summary, {name})[0].back() != name;  // no trial has it
  });
  std::string html;
  for (std::size_t first = 0; first < names.size(); first += kScoresPerTable) {
    const std::size_t end = std::min(first + kScoresPerTable, names.size());
    html += score_table(summary, {names.begin() + first, names.begin() + end});
  }
  if (html.empty() || html.size() > bytes) return "";
  return folded(counted(std::ssize(names), "more score"), html);
}

std::string table_links(const StudyResults& study) {
  std::vector<std::string> links = {"summary", "trials"};
  for (const auto& [name, cells] : study.findings.tables) links.push_back(name);
  for (std::string& name : links) {
    name += ".csv";
    name = link(fmt::format("{}/{}", study.name, name), name);
  }
  return fmt::format("Every number is in the tables: {}.", listed(links));
}

std::string scores(const Summary& summary) {
  const StudyResults& study = summary.study();
  const bool partial = study.trials.size() > kMostRows;
  return fmt::format(
      "<h3>Summary</h3>\n{}<p class=\"caption\">Means ± half their 95% interval, failed trials "
      "apart{}. {}</p>\n",
      score_table(summary, study.findings.headline_scores),
      partial
          ? fmt::format(", at {} of {}", kMostRows, counted(std::ssize(study.trials), "grid point"))
          : "",
      table_links(study));
}

std::string options(const Recipe& recipe) {
  std::vector<std::string> lines;
  for (const auto& [key, values] : recipe.options) {
    lines.push_back(fmt::format("{} = {}", key, listed(option_texts(values))));
  }
  return lines.empty() ? "" : element("h3", "Options") + list(lines, " class=\"options\"");
}

std::string trials(const StudyResults& study, TrialStatus status, const char* heading) {
  const std::vector<std::string> lines = trials_with(status, study, kMostItems);
  if (lines.empty()) return "";
  return lines.size() > kMostSentences ? folded(heading, list(lines)) : bullets(heading, lines);
}

// Within `bytes`, the text comes first, then the figures, and then the lesser scores.
std::string section(const DrawnStudy& drawn, std::size_t bytes) {
  const StudyResults& study = drawn.summary.study();
  const std::string head =
      fmt::format("<section id=\"{}\">\n{}\n{}", escaped(study.name), element("h2", study.name),
                  paragraph(study.description + '.', "caption"));
  const std::string summary = scores(drawn.summary);
  std::vector<std::string> remarks(study.remarks.size());
  std::ranges::transform(study.remarks, remarks.begin(), &Remark::sentence);
  const std::string text =
      trials(study, TrialStatus::failed, "Failed trials") +
      trials(study, TrialStatus::not_converged, "Trials that did not converge") +
      trials(study, TrialStatus::ok, "Trials with a remark") +
      bullets("Notes", study.findings.notes) + bullets("Data and assumptions", remarks) +
      options(study.recipe);
  if (summary.size() + text.size() > bytes) {
    return fmt::format("{}<p>{}</p>\n</section>\n", head, table_links(study));
  }
  bytes -= summary.size() + text.size();
  const std::string figures = gallery(drawn, bytes);
  bytes -= std::min(bytes, figures.size());
  return head + figures + summary + more_scores(drawn.summary, bytes) + text + "</section>\n";
}

}  // namespace

std::string report_html(const SweepResults& results, std::span<const DrawnStudy> drawn,
                        const std::filesystem::path& spec) {
  std::string html(kHead);
  if (results.finished_trials < results.planned_trials) {
    html += paragraph(
        fmt::format("The sweep is unfinished, with {} of {}, so its conclusions may change. {}",
                    grouped(results.finished_trials), counted(results.planned_trials, "trial"),
                    results.missing),
        "warning");
  }
  const std::size_t share = kSectionsBytes / std::max<std::size_t>(drawn.size(), 1);
  for (const StudyResults& study : results.studies) html += answer(study, share / 8);
  for (const DrawnStudy& study : drawn) html += section(study, share);
  return html +
         fmt::format(
             "<section>\n<h2>This run</h2>\n{}<p>To repeat it:</p>\n<pre>{}</pre>\n"
             "</section>\n</body>\n</html>\n",
             paragraph(fmt::format("latentsweep {} ran {}. {}", LATENTSWEEP_VERSION,
                                   counted(results.finished_trials, "trial"), results.devices)),
             escaped(fmt::format("latentsweep run {} --out repeated", shell_word(spec.string()))));
}

}  // namespace latentsweep::host
