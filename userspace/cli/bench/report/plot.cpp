// SPDX-License-Identifier: GPL-2.0
#include "bench/report/plot.hpp"

#include "support/text.hpp"

#include <iomanip>
#include <set>
#include <sstream>

namespace hmm_p2p::bench {
namespace {

constexpr double width = 720;
constexpr double height = 380;
constexpr double left = 80;
constexpr double right = 590;
constexpr double top = 60;
constexpr double bottom = 330;
constexpr double gap_between_modes = 6;

// In the order of all_modes; told apart by colour-blind readers too.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#777777", "#cc79a7"};

using series = std::map<std::uint64_t, spread>;  // by size

/// Every word in it comes from a fixed list or a number, so none needs escaping.
class chart {
 public:
  void add(const result& one) {
    const spread figures = one.average();
    if (one.stalls()) {
      ++stalls_[one.work.mode];
      sizes_.insert(one.work.bytes);
    }
    if (one.stalls() || figures.median <= 0) return;
    lines_[one.work.mode][one.work.bytes] = figures;
    sizes_.insert(one.work.bytes);
    const double lowest = figures.lowest > 0 ? figures.lowest : figures.median;
    low_ = std::min(low_, std::floor(std::log10(lowest)));
    high_ = std::max(high_, std::floor(std::log10(figures.highest)) + 1);
  }

  [[nodiscard]] bool empty() const { return lines_.empty(); }

  [[nodiscard]] std::string draw(const std::string& title, const std::string& subtitle) {
    columns_.assign(sizes_.begin(), sizes_.end());
    std::ostringstream svg;
    svg << std::fixed << std::setprecision(1)
        << R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 )" << width << ' ' << height
        << R"(" width=")" << width << R"(" font-family="sans-serif" font-size="13">)" << '\n'
        << "<title>" << title << "</title>\n"
        << R"(<rect width="100%" height="100%" fill="white"/>)" << '\n';
    label(svg, left, 22, title, R"(font-weight="bold")");
    label(svg, left, 42, subtitle, R"(fill="#555")");
    draw_axes(svg);
    double legend_y = top;
    for (const auto& [mode, points] : lines_) {
      draw_line(svg, mode, points);
      label(svg, right + 16, legend_y += 22, "&#9679; " + to_string(mode),
            "fill=\"" + colour_of(mode) + "\"");
    }
    for (const auto& [mode, sizes] : stalls_) {
      const std::string colour = "fill=\"" + colour_of(mode) + "\"";
      label(svg, right + 16, legend_y += 30, to_string(mode), colour);
      label(svg, right + 16, legend_y += 16,
            "stalls at " + count_text(sizes) + (sizes == 1 ? " size" : " sizes"), colour);
    }
    svg << "</svg>\n";
    return svg.str();
  }

 private:
  static std::string colour_of(memory_mode mode) {
    return colours.at(static_cast<std::size_t>(mode));
  }

  static void label(std::ostream& svg, double x, double y, const std::string& text,
                    const std::string& attributes) {
    svg << "<text x=\"" << x << "\" y=\"" << y << "\" " << attributes << '>' << text << "</text>\n";
  }

  [[nodiscard]] double x_of(std::uint64_t bytes) const {
    const auto column =
        static_cast<double>(std::ranges::lower_bound(columns_, bytes) - columns_.begin());
    return std::lerp(left, right, (column + 0.5) / static_cast<double>(sizes_.size()));
  }

  [[nodiscard]] double y_of(double value) const {
    return value > 0 ? std::lerp(bottom, top, (std::log10(value) - low_) / (high_ - low_)) : bottom;
  }

  void draw_axes(std::ostream& svg) const {
    for (auto decade = static_cast<int>(low_); decade <= high_; ++decade) {
      const double value = std::pow(10, decade);
      svg << "<path d=\"M" << left << ' ' << y_of(value) << 'H' << right
          << "\" stroke=\"#ddd\"/>\n";
      std::ostringstream fraction;
      fraction << value;
      label(svg, left - 8, y_of(value) + 4, decade < 2 ? fraction.str() : figure_text(value),
            R"(text-anchor="end")");
    }
    const std::string centred = R"(text-anchor="middle")";
    for (const auto bytes : sizes_) label(svg, x_of(bytes), bottom + 20, size_text(bytes), centred);
    label(svg, (left + right) / 2, bottom + 40, "message size", centred);
  }

  void draw_line(std::ostream& svg, memory_mode mode, const series& points) const {
    const double shift =
        (static_cast<double>(mode) - (all_modes.size() - 1) / 2.0) * gap_between_modes;
    svg << "<g stroke=\"" << colour_of(mode) << "\" fill=\"" << colour_of(mode) << "\">\n"
        << R"(<polyline fill="none" stroke-width="2" points=")";
    for (const auto& [bytes, figures] : points) {
      svg << x_of(bytes) + shift << ',' << y_of(figures.median) << ' ';
    }
    svg << "\"/>\n";
    for (const auto& [bytes, figures] : points) {
      const double x = x_of(bytes) + shift;
      svg << "<path d=\"M" << x << ' ' << y_of(figures.lowest) << 'V' << y_of(figures.highest)
          << "\"/><circle cx=\"" << x << "\" cy=\"" << y_of(figures.median) << "\" r=\"3.5\"/>\n";
    }
    svg << "</g>\n";
  }

  std::map<memory_mode, series> lines_;
  std::map<memory_mode, std::size_t> stalls_;
  std::set<std::uint64_t> sizes_;
  std::vector<std::uint64_t> columns_;
  double low_ = HUGE_VAL;  // decades
  double high_ = -HUGE_VAL;
};

}  // namespace

std::map<std::string, std::string> results_to_plots(const results& all) {
  std::map<std::string, std::pair<workload, chart>> charts;
  for (const group& members : all.groups()) {
    const workload& work = members.front()->work;
    const std::string name =
        to_string(work.op) + "-t" + std::to_string(work.depth) + "-" + work.touch_name() + ".svg";
    charts[name].first = work;
    for (const result* member : members) charts[name].second.add(*member);
  }
  std::map<std::string, std::string> plots;
  const std::string mark = emulation_mark(all.hosts);
  for (auto& [name, entry] : charts) {
    auto& [work, figure] = entry;
    if (figure.empty()) continue;
    std::string title = to_string(work.op);
    if (!work.is_latency()) title += " -t " + std::to_string(work.depth);
    if (work.uses_gpu()) title += ", " + touch_text(work.touch);
    title += mark;
    plots[name] = figure.draw(title, (work.is_latency() ? "Average " : "") + work.unit() +
                                         ", log scale: median over rounds, lowest to highest");
  }
  return plots;
}

}  // namespace hmm_p2p::bench
