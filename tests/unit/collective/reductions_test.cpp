#include <bit>
#include <numeric>

#include "collective/stage.hpp"

namespace ductile::collective {
namespace {

using datatype::ElementType;

/// Composes the maps x -> a x + b that the two halves of a value stand for: associative, and not commutative.
Value compose(Value left, Value right) {
  const auto slope = [](Value value) { return static_cast<std::uint32_t>(value >> 32) | 1U; };
  const auto offset = [](Value value) { return static_cast<std::uint32_t>(value); };
  return Value{slope(left) * slope(right)} << 32 | (slope(left) * offset(right) + offset(left));
}

Value add(Value left, Value right) {
  return left + right;
}

/// Works on values with gaps between them.
class SpacedFunction final : public UserFunction {
 public:
  explicit SpacedFunction(Value (*function)(Value, Value)) : function_(function) {}

  void apply(const std::byte* in, std::byte* inout, Count count) const override {
    for (Count index = 0; index < 2 * count; index += 2) {
      Value& right = reinterpret_cast<Value*>(inout)[index];
      right = function_(reinterpret_cast<const Value*>(in)[index], right);
    }
  }

 private:
  Value (*function_)(Value, Value);
};

enum class Way { kernel, commutative_function, ordered_function };

/// The memories and the operation of one reduction.
class Scene {
 public:
  Scene(Stage& stage, Way way, bool is_in_place, Count count)
      : count_(count), way_(way), function_(make_ref<SpacedFunction>(operation())) {
    for (Rank rank = 0; rank < stage.size(); ++rank) {
      // With a kernel, every other rank has a derived datatype.
      const Rank spacing = way == Way::kernel ? rank : 1;
      inputs_.emplace_back(spacing, values_of(rank, 0, count));
      if (!is_in_place) {
        outputs_.emplace_back(spacing, count);
      }
    }
  }

  const Memory& output(Rank rank) const { return outputs_.empty() ? inputs_[rank] : outputs_[rank]; }

  /// Calls `work` with a rank's arguments.
  void with_data(Rank rank, const std::function<void(const ReductionArguments&)>& work) const {
    const Array input = inputs_[rank].array();
    const Reduction reduction =
        way_ == Way::kernel ? Reduction(datatype::find_kernel(datatype::ReduceOp::sum, ElementType::uint64),
                                        *input.layout, *element_, datatype::ReduceOp::sum)
                            : Reduction(*function_, *input.layout, way_ == Way::commutative_function);
    work({input.base, output(rank).array().base, reduction});
  }

  /// Plans an algorithm that leaves `results` values at this rank.
  void plan(const Planner& planner, Count results,
            const std::function<void(ReductionPlanner&, const Array&, const Array&)>& algorithm) const {
    with_data(planner.rank(), [&](const ReductionArguments& data) {
      ReductionPlanner reducer(planner, data.reduction);
      const Array input = reducer.input(data.input, count_);
      const Array output = reducer.output(data.output, results);
      algorithm(reducer, input, output);
      reducer.deliver(output, data.output, results);
    });
  }

  Values expected(Range ranks) const {
    Values result = values_of(static_cast<Rank>(ranks.first), 0, count_);
    for (Count rank = ranks.first + 1; rank < ranks.end(); ++rank) {
      const Values next = values_of(static_cast<Rank>(rank), 0, count_);
      std::transform(result.begin(), result.end(), next.begin(), result.begin(), operation());
    }
    return result;
  }

  void expect_inputs_intact() const {
    for (Rank rank = 0; rank < std::ssize(outputs_); ++rank) {
      EXPECT_EQ(inputs_[rank].values(), values_of(rank, 0, count_));
    }
  }

 private:
  Value (*operation() const)(Value, Value) { return way_ == Way::ordered_function ? compose : add; }

  Count count_;
  Way way_;
  Ref<SpacedFunction> function_;
  datatype::LayoutRef element_ = datatype::predefined(ElementType::uint64);
  std::vector<Memory> inputs_;
  std::vector<Memory> outputs_;
};

enum class Order { kept, free };

void in_every_way(Stage& stage, Count count, Order order, const std::function<void(const Scene&)>& test) {
  for (const Way way :
       {Way::kernel, order == Order::kept ? Way::ordered_function : Way::commutative_function}) {
    for (const bool is_in_place : {false, true}) {
      SCOPED_TRACE(testing::Message() << "way " << number(way) << ", in place " << is_in_place);
      const Scene scene(stage, way, is_in_place, count);
      test(scene);
      scene.expect_inputs_intact();
    }
  }
}

void check_reduce(Reduce& reduce) {
  on_every_job([&](Stage& stage, Count count) {
    for (Rank root = 0; root < stage.size(); ++root) {
      in_every_way(stage, count, Order::kept, [&](const Scene& scene) {
        stage.play([&](const Planner& planner) {
          scene.plan(planner, planner.rank() == root ? count : 0,
                     [&](ReductionPlanner& plan, const Array& input, const Array& output) {
                       reduce(plan, input, output, root);
                     });
        });
        ASSERT_EQ(scene.output(root).values(), scene.expected({0, stage.size()})) << "root " << root;
      });
    }
  });
}

/// Each rank's result is that of the first `contributors(rank, size)` ranks.
void check_everywhere(Allreduce& algorithm, Order order, Rank (*contributors)(Rank, Rank)) {
  on_every_job([&](Stage& stage, Count count) {
    in_every_way(stage, count, order, [&](const Scene& scene) {
      const Values before = scene.output(0).values();
      stage.play([&](const Planner& planner) {
        scene.plan(planner, contributors(planner.rank(), stage.size()) == 0 ? 0 : count, algorithm);
      });
      for (Rank rank = 0; rank < stage.size(); ++rank) {
        const Rank ranks = contributors(rank, stage.size());
        ASSERT_EQ(scene.output(rank).values(), ranks == 0 ? before : scene.expected({0, ranks}))
            << "rank " << rank;
      }
    });
  });
}

Rank all_ranks(Rank /*rank*/, Rank size) {
  return size;
}

void expect_part(const Memory& output, const Values& whole, Range part) {
  Values values = output.values();
  values.resize(part.size);
  EXPECT_EQ(values, Values(whole.begin() + part.first, whole.begin() + part.end()));
}

void check_reduce_scatter(ReduceScatter& algorithm, Order order) {
  on_every_job([&](Stage& stage, Count count) {
    std::vector<Count> starts{0};
    for (Rank rank = 0; rank < stage.size(); ++rank) {
      starts.push_back(starts.back() + count * ((rank + 1) % 3));
    }
    const auto part_of = [&](Rank rank) { return Range{starts[rank], starts[rank + 1] - starts[rank]}; };
    in_every_way(stage, starts.back(), order, [&](const Scene& scene) {
      stage.play([&](const Planner& planner) {
        scene.plan(planner, part_of(planner.rank()).size,
                   [&](ReductionPlanner& plan, const Array& input, const Array& output) {
                     algorithm(plan, input, output, starts);
                   });
      });
      const Values whole = scene.expected({0, stage.size()});
      for (Rank rank = 0; rank < stage.size(); ++rank) {
        expect_part(scene.output(rank), whole, part_of(rank));
      }
    });
  });
}

TEST(Reduce, Binomial) {
  check_reduce(reduce_binomial);
}

TEST(Reduce, ScatterGather) {
  check_reduce(reduce_scatter_gather);
}

TEST(Allreduce, RecursiveDoubling) {
  check_everywhere(allreduce_recursive_doubling, Order::kept, all_ranks);
}

TEST(Allreduce, Wide) {
  check_everywhere(allreduce_wide, Order::kept, all_ranks);
}

TEST(Allreduce, Rabenseifner) {
  check_everywhere(allreduce_rabenseifner, Order::kept, all_ranks);
}

TEST(Allreduce, Ring) {
  check_everywhere(allreduce_ring, Order::free, all_ranks);
}

TEST(Allreduce, Central) {
  check_everywhere(allreduce_central, Order::kept, all_ranks);
}

TEST(Allreduce, Published) {
  check_everywhere(allreduce_rabenseifner_published, Order::kept, all_ranks);
  check_everywhere(allreduce_ring_published, Order::free, all_ranks);
}

TEST(Scan, RecursiveDoubling) {
  check_everywhere(scan_recursive_doubling, Order::kept, [](Rank rank, Rank) { return rank + 1; });
}

TEST(Exscan, RecursiveDoubling) {
  check_everywhere(exscan_recursive_doubling, Order::kept, [](Rank rank, Rank) { return rank; });
}

TEST(ReduceScatter, RecursiveHalving) {
  check_reduce_scatter(reduce_scatter_recursive_halving, Order::free);
}

TEST(ReduceScatter, Pairwise) {
  check_reduce_scatter(reduce_scatter_pairwise, Order::kept);
  check_reduce_scatter(reduce_scatter_pairwise, Order::free);
}

TEST(Segments, LongArraysAreReducedPieceByPiece) {
  constexpr Count count = 140'001;
  for (const Rank size : {3, 4}) {
    Stage stage(size, Stage::Sends::eager);
    const auto check = [&](const auto& plan, Rank ranks) {
      const Scene scene(stage, size == 3 ? Way::kernel : Way::ordered_function, true, count);
      stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
        scene.with_data(rank, [&](const ReductionArguments& data) { plan(schedule, team, data, count); });
      });
      EXPECT_TRUE(scene.output(2).values() == scene.expected({0, ranks}));
    };
    check(plan_allreduce, size);
    check(plan_scan, 3);
    check(plan_exscan, 2);
    check([](auto&... arguments) { plan_reduce(arguments..., 2); }, size);
  }
}

TEST(ReduceOnArrival, LongOperandsAreCombinedAsTheyArriveOverAnyTransport) {
  for (const Rank size : {2, 3, 4}) {
    Stage stage(size, Stage::Sends::eager);
    for (Allreduce* algorithm : {allreduce_recursive_doubling, allreduce_rabenseifner, allreduce_ring}) {
      for (const Count count : {3001, 40'001}) {
        for (const bool is_in_place : {false, true}) {
          const Scene scene(stage, Way::kernel, is_in_place, count);
          stage.play([&](const Planner& planner) { scene.plan(planner, count, algorithm); });
          for (Rank rank = 0; rank < size; ++rank) {
            EXPECT_TRUE(scene.output(rank).values() == scene.expected({0, size})) << size << " " << count;
          }
          stage.job().switch_transport();
        }
      }
    }
  }
}

TEST(Reproducibility, WideRoundsKeepTheTreeOfRecursiveDoubling) {
  const datatype::LayoutRef layout = datatype::predefined(ElementType::float64);
  const Reduction sum(datatype::find_kernel(datatype::ReduceOp::sum, ElementType::float64), *layout, *layout,
                      datatype::ReduceOp::sum);
  constexpr Count count = 32;
  for (const Rank size : {3, 5, 6, 7, 8, 13, 16, 37, 70}) {
    Stage stage(size, Stage::Sends::eager);
    std::mt19937_64 random(size);
    std::vector<Values> inputs(size, Values(count));
    for (Values& input : inputs) {
      std::ranges::generate(input, [&] { return std::bit_cast<Value>(1.0 / double(random() % 999 + 1)); });
    }
    const auto results_of = [&](Allreduce& algorithm) {
      std::vector<Values> outputs(size, Values(count));
      stage.play([&](const Planner& planner) {
        ReductionPlanner plan(planner, sum);
        algorithm(plan, plan.input(inputs[plan.rank()].data(), count),
                  plan.output(outputs[plan.rank()].data(), count));
      });
      return outputs;
    };
    EXPECT_EQ(results_of(allreduce_wide), results_of(allreduce_recursive_doubling)) << size << " ranks";
  }
}

TEST(Reproducibility, EveryRankAndEveryRunGetsTheSameBits) {
  const datatype::LayoutRef layout = datatype::predefined(ElementType::float64);
  const Reduction sum(datatype::find_kernel(datatype::ReduceOp::sum, ElementType::float64), *layout, *layout,
                      datatype::ReduceOp::sum);
  for (Rank size = 2; size <= most_ranks; ++size) {
    Stage stage(size, Stage::Sends::eager);
    for (const Count count : {7, 2100, 20'000}) {
      std::mt19937_64 random(size);
      std::vector<Values> inputs(size, Values(count));
      for (Values& input : inputs) {
        std::generate(input.begin(), input.end(),
                      [&] { return std::bit_cast<Value>(1.0 / double(random() % 999 + 1)); });
      }
      std::vector<Values> outputs(size, Values(count));
      stage.plan([&](Schedule& schedule, const Team& team, Rank rank) {
        plan_allreduce(schedule, team, {inputs[rank].data(), outputs[rank].data(), sum}, count);
      });
      stage.run();
      const Values first = outputs[0];
      stage.job().switch_transport();
      stage.run();
      EXPECT_EQ(std::count(outputs.begin(), outputs.end(), first), size);
      outputs.assign(size, Values(count));
      for (Rank root = 0; root < size; ++root) {
        stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
          plan_reduce(schedule, team, {inputs[rank].data(), outputs[rank].data(), sum}, count, root);
        });
      }
      EXPECT_NE(outputs[0], Values(count));
      EXPECT_EQ(std::count(outputs.begin(), outputs.end(), outputs[0]), size);
    }
  }
}

/// Calls `test` with the ranks of each pair of sides.
void on_every_intercommunicator(const std::function<void(Stage&, Range, Range)>& test) {
  for (Rank size = 2; size <= most_ranks; ++size) {
    for (Rank first = 1; first < size; first += 2) {
      SCOPED_TRACE(testing::Message() << first << " of " << size << " ranks");
      Stage stage(size, Stage::Sends::synchronous, first);
      test(stage, {0, first}, {first, size - first});
    }
  }
}

TEST(Intercommunicator, BarrierWaitsForTheOtherSide) {
  on_every_intercommunicator([](Stage& stage, Range, Range) {
    for (Rank last = 0; last < stage.size(); ++last) {
      stage.plan([](Schedule& schedule, const Team& team, Rank) { plan_barrier(schedule, team); });
      stage.expect_all_to_wait_for(last);
    }
  });
}

TEST(Intercommunicator, ReductionsGiveTheOtherSidesResult) {
  on_every_intercommunicator([](Stage& stage, Range first, Range second) {
    const Count count = first.size * second.size;
    for (const Way way : {Way::kernel, Way::ordered_function}) {
      const Scene all(stage, way, false, count);
      const Scene scattered(stage, way, false, count);
      stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
        all.with_data(rank,
                      [&](const ReductionArguments& data) { plan_allreduce(schedule, team, data, count); });
      });
      stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
        const std::vector<Count> counts(team.size(), count / team.size());
        scattered.with_data(
            rank, [&](const ReductionArguments& data) { plan_reduce_scatter(schedule, team, data, counts); });
      });
      for (Rank rank = 0; rank < stage.size(); ++rank) {
        const Team& team = stage.team(rank);
        const Values whole = all.expected(rank < first.size ? second : first);
        EXPECT_EQ(all.output(rank).values(), whole);
        expect_part(scattered.output(rank), whole, Range{0, count}.share(team.rank, team.size()));
      }
    }
  });
}

}  // namespace
}  // namespace ductile::collective
