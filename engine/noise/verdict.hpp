// Which method gives the answer, and whether its curve supports a budget at all.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/core/observed.hpp"
#include "engine/noise/budget.hpp"

namespace latentsweep::engine {

enum class Objection {
  none,
  one_cluster,  // the clean data has no more
  all_noise,    // the GPLVM that it clusters has no active dimension
  chance,       // the clean clustering is not clearly better than chance and than one cluster
  falling,      // its rate clearly falls as noise is added
};

struct MethodCurve {
  Method method = Method::automatic;
  RateCurve rates;
  std::optional<Budget> budget;  // as the rates give it, whatever the objection
  Objection objection = Objection::none;
  Level fallen = {};  // for `falling`, where the rate is lowest

  // Over all its trials; infinite where none has.
  double mean_rate() const;
};

// The rate that a clean clustering with these sizes must be under, to have found anything.
double chance_rate(const Labels& labels, std::vector<std::int32_t> clusters);

// Sets the objection, if the rates give one.
void judge_rates(MethodCurve& curve, double chance);

// The place of the one with the lowest mean rate. The user's own wins a tie, and then the earlier.
std::size_t best_method(std::span<const MethodCurve> curves);

// Whether the mean rate over the levels is lower by a margin, and not by the trials' luck.
bool is_clearly_better(const MethodCurve& curve, const MethodCurve& other);

}  // namespace latentsweep::engine
