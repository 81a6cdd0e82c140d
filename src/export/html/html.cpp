#include "export/html/html.hpp"

#include <algorithm>

#include "export/html/sections.hpp"
#include "export/json_object.hpp"
#include "export/text.hpp"
#include "html_page.hpp"

namespace pushpop::exports {
namespace {

/// The bytes of all sections, with the page itself, stay under 5,000,000.
struct SectionLimit {
  std::size_t entries;
  std::size_t bytes;
};
constexpr SectionLimit row_limit{4000, 2'600'000};
constexpr SectionLimit series_limit{256, 600'000};
constexpr SectionLimit tree_limit{5000, 500'000};  // There are two.
constexpr SectionLimit gpu_work_limit{1000, 200'000};
constexpr SectionLimit process_limit{1024, 250'000};
constexpr SectionLimit anomaly_limit{100, 200'000};

/// In JSON "<" can only be inside a string. Without it no name can end the page's script element.
std::string without_markup(std::string_view json) {
  std::string safe;
  for (const char character : json) {
    if (character == '<') {
      safe += "\\u003c";
    } else {
      safe += character;
    }
  }
  return safe;
}

/// Calls `write(json, most entries, data...)` with ever fewer entries until the result fits.
std::string fitted_section(SectionLimit limit, const auto& write, const auto&... data) {
  for (std::size_t entries = limit.entries;; entries = entries * 3 / 4) {
    JsonWriter json;
    write(json, entries, data...);
    std::string section = without_markup(json.text());
    if (section.size() <= limit.bytes) return section;
  }
}

void add_page_overview(JsonObject& page, const trace::Source& source, const Survey& survey,
                       const analysis::Summary& summary) {
  std::uint64_t ranges = 0;
  for (const analysis::SummaryRow& row : summary.rows) {
    ranges += row.count + row.unfinished + row.clipped;
  }
  const auto threads =
      std::count_if(source.threads().begin(), source.threads().end(),
                    [](const trace::Thread& thread) { return !thread.in_signal_handler; });
  page.integer("start", survey.earliest_ns).integer("end", survey.latest_ns);
  page.integer("rangeCount", ranges).integer("markCount", summary.marks);
  page.integer("rowCount", summary.rows.size()).integer("seriesCount", survey.series.all().size());
  page.integer("threadCount", threads).integer("processCount", source.processes().size());
}

void add_page_tree(JsonObject& page, std::string_view key, const trace::Source& source,
                   const analysis::CallTreeOptions& options) {
  const analysis::CallTree tree = analysis::build_call_tree(source, options);
  analysis::RangeTotals all;
  for (const analysis::CallNode& node : tree.nodes) {
    if (node.depth == 0) all.merge(node);
  }
  JsonObject section(page.key(key));
  section.open().integer("nodeCount", tree.nodes.size());
  section.value("seen", {double(all.seen_ns())}).integer("gpuBusy", all.gpu.busy_ns);
  section.key("nodes") += fitted_section(tree_limit, write_page_tree, tree);
  section.close();
}

}  // namespace

trace::Anomalies write_html(const trace::Source& source, const HtmlOptions& options,
                            std::FILE* file) {
  const Survey survey = take_survey(source, options.plot_marks);
  analysis::Summary summary =
      analysis::summarize(source, {.names = options.names, .attribution = options.gpu});
  std::stable_sort(summary.rows.begin(), summary.rows.end(),
                   [](const auto& a, const auto& b) { return page_weight(a) > page_weight(b); });
  const Trends trends = measure_trends(source, survey, summary, options.names, row_limit.entries,
                                       series_limit.entries);

  std::string data;
  JsonObject page(data);
  page.open().text("recording", options.recording).text("align", options.align);
  add_page_overview(page, source, survey, summary);
  page.key("rows") += fitted_section(row_limit, write_page_rows, summary, trends);
  page.key("series") += fitted_section(series_limit, write_page_series, survey, trends);
  const std::vector<GpuWorkRow> gpu_work = sum_gpu_work(source);
  page.integer("gpuWorkCount", gpu_work.size());
  page.key("gpuWork") += fitted_section(gpu_work_limit, write_page_gpu_work, gpu_work);
  page.key("processes") += fitted_section(process_limit, write_page_processes, source);
  page.key("anomalies") += fitted_section(anomaly_limit, write_page_anomalies, summary.anomalies);
  add_page_tree(page, "tree", source, {.names = options.names, .attribution = options.gpu});
  if (source.threads().size() > 1) {
    add_page_tree(page, "threadTree", source,
                  {.names = options.names, .per_thread = true, .attribution = options.gpu});
  }
  page.close();

  constexpr std::string_view placeholder = "{/* data */}";
  const std::size_t place = html_page.find(placeholder);
  write_text(file, html_page.substr(0, place));
  write_text(file, without_markup(data));
  write_text(file, html_page.substr(place + placeholder.size()));
  return summary.anomalies;
}

}  // namespace pushpop::exports
