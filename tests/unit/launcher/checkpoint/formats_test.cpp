// What users have stored must open in every later release. docs/internals/formats.md says what a change has
// to do when one of these fails.

#include <fcntl.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "control/controller.hpp"
#include "image/checksum.hpp"
#include "image/plan.hpp"
#include "image/restore/objects.hpp"
#include "image/shared_checkpoint_state.hpp"
#include "image/staging.hpp"
#include "launcher/checkpoint/legacy/manifest_1.hpp"
#include "launcher/checkpoint/origin.hpp"
#include "launcher/checkpoint/shape.hpp"
#include "launcher/common/files.hpp"
#include "undo/log/records.hpp"
#include "undo/protocol.hpp"

namespace ductile::launcher {
namespace {

namespace fs = std::filesystem;

fs::path stored_formats() {
  return STORED_FORMATS;
}

/// What this build makes is left in the working directory, so that it can be stored for a new version.
void expect_stored(const std::string& name, const std::string& found) {
  const std::string stored = read_file(stored_formats() / name, mebibyte).value_or("");
  if (stored != found) {
    std::ofstream(name) << found;
  }
  EXPECT_EQ(stored, found) << "this build's is " << fs::absolute(name) << "; see docs/internals/formats.md";
}

TEST(Formats, TheManifestChangesOnlyWithItsVersion) {
  expect_stored(fmt::format("manifest-{}.txt", manifest_version),
                Shapes().describe<std::pair<Manifest, Snapshot>>("parts") +
                    fmt::format("image = version {}\n", image::format_version));
}

TEST(Formats, TheLinkChangesOnlyWithItsVersion) {
  expect_stored(fmt::format("link-{}.txt", control::link_version),
                Shapes().describe<std::pair<control::FromRank, control::ToRank>>("messages"));
}

TEST(Formats, TheUndoLogChangesOnlyWithItsVersion) {
  expect_stored(fmt::format("undo-{}.txt", undo::log_version), Shapes().describe<undo::Record>("record"));
}

TEST(Formats, TheRecorderIsWhatSavedHooksExpect) {
  using namespace undo;
  EXPECT_EQ(
      (std::array{sizeof(TrackedFile), offsetof(HookTable, lease_end), offsetof(HookTable, audit_module),
                  offsetof(HookTable, roots), sizeof(HookTable), HookTable::size, granule, sizeof(Request),
                  offsetof(Request, names), sizeof(Reply), std::size_t{number(Request::Kind::map)}}),
      (std::array<std::size_t, 11>{56, 8, 128, 4224, 20608, 16 << 20, 64 << 10, 536, 24, 12, 12}));
  EXPECT_EQ(std::string(recorder_variable) + recorder_suffix, "DUCTILE_RECORDER/undo");
}

TEST(Formats, TheHandoverIsWhatSavedLibrariesExpect) {
  using image::Handover;
  EXPECT_EQ((std::array{offsetof(Handover, clock_offset), offsetof(Handover, object_descriptors),
                        offsetof(Handover, holder_pid), offsetof(Handover, note), sizeof(Handover::note)}),
            (std::array<std::size_t, 5>{0, 8, 16, 24, 256}));
  EXPECT_EQ(std::pair(image::restorer_start, image::restorer_end),
            (std::pair<std::uint64_t, std::uint64_t>(0x4444'0000'0000, 0x4454'0000'0000)));
}

TEST(Formats, TheStagingFileIsWhatSavedLibrariesExpect) {
  using image::StagingHeader;
  EXPECT_EQ(
      (std::array{offsetof(StagingHeader, agent), offsetof(StagingHeader, streams),
                  offsetof(StagingHeader, produced), offsetof(StagingHeader, tree_file_room),
                  sizeof(image::TreeFile), sizeof(image::StagedBlock), std::size_t{StagingHeader::size}}),
      (std::array<std::size_t, 7>{1028, 1152, 1200, 1240, 16, 152, 128 << 10}));
  EXPECT_EQ((std::array{offsetof(image::Handover, description_descriptors), offsetof(image::Handover, tree),
                        offsetof(image::Handover, vdso)}),
            (std::array<std::size_t, 3>{280, 288, 296}));
}

TEST(Formats, TheSharedStateIsWhatSavedLibrariesExpect) {
  const os::Descriptor file = os::create_memory_file("state");
  image::SharedCheckpointState shared_state(file);
  shared_state.announce(image::SharedCheckpointState::Stage::over);
  shared_state.set_checkpoint(7);
  shared_state.note_commit();
  std::array<std::uint32_t, 3> words{};
  ASSERT_EQ(::pread(file.get(), words.data(), sizeof words, 0), ssize_t{sizeof words});
  EXPECT_EQ(words, (std::array<std::uint32_t, 3>{2, 7, 1}));
}

constexpr std::array sample_ranks{control::Incarnation{ProcessId{0}}, control::Incarnation{ProcessId{1}}};

control::Said sample_question(control::UseDictionary::Use use, const char* value) {
  return {sample_ranks[0], control::Ask{.question = control::UseDictionary{use, "notes", {{"key", value}}}}};
}

/// Two ranks have made a dictionary, and are parked.
Snapshot make_sample_snapshot() {
  control::Controller controller({{{"node", 2, mebibyte}}, std::vector<control::Seat>(2)});
  controller.start();
  for (const control::Incarnation who : sample_ranks) {
    controller.handle(control::Connected{who});
  }
  controller.handle(sample_question(control::UseDictionary::Use::create, ""));
  controller.handle(sample_question(control::UseDictionary::Use::publish, "value"));
  controller.handle(control::CheckpointAsked{});
  for (const control::FromRank& report : {control::FromRank{control::Drained{1}},
                                          control::FromRank{control::Suspension{control::Attempt{2}}}}) {
    for (const control::Incarnation who : sample_ranks) {
      controller.handle(control::Said{who, report});
    }
  }
  EXPECT_EQ(controller.checkpoint_state(), control::Checkpoints::State::writing);
  return {controller.snapshot(), {{control::Alarm::Concern::stranded, os::second}}};
}

/// The sample image has something in each table, and cannot run.
void write_sample_image(const std::string& folder) {
  using namespace image;
  constexpr std::string_view names{"library\0/\0", 10};
  Tables tables{
      .header = {.thread_pointer = 17 * page, .machine = {{1, 2, 3, {4}}, 5, {{{6, 7}}}, {'8'}}},
      .regions = {{16 * page, 2 * page, page, 0, MemoryRegion::Backing::object, 5, MemoryRegion::shared}},
      .objects = {{3, 5, 4 * page, {}, MemoryObject::has_exact_size}},
      .files = {{.size = 9, .path = TextOffset{8}, .locks = TextOffset{9}}},
      .blocks = {{.start = page, .owner = 0, .pages = {{1}}}},
      .text = {names.begin(), names.end()},
      .packs = {{.id = 14, .page_count = 1}}};
  const std::string pages(page, 'x');
  const std::array page_table{StoredPage{checksum_of_page(std::as_bytes(std::span(pages)).data())}};
  std::vector<std::byte> bytes = encode_image(tables, page_table);
  std::ranges::copy(std::as_bytes(std::span(page_table)), std::back_inserter(bytes));
  std::ofstream(folder + "/rank-0.image")
      << std::string_view(reinterpret_cast<char*>(bytes.data()), bytes.size());
  std::ofstream(folder + '/' + name_of(tables.packs[0])) << pages;
}

CheckpointFolder make_sample(const std::string& path) {
  CheckpointDirectory directory(path);
  Manifest manifest{
      .release = "sample",
      .link_version = control::link_version,
      .date = 11,

      .launch = {13, "job", {"-l"}, {{{"solver", "in"}, "/data", "/home", "/bin", {{"A", "b"}}}}},
      .images = {{.process = ProcessId{0}, .time = 12}},
      .controller = wire::encode(make_sample_snapshot())};
  write_sample_image(directory.begin());
  directory.collect_images(manifest);
  return directory.commit(manifest);
}

void expect_sample_image(const std::vector<image::ImageFile>& images) {
  const image::ImageFile& image = images.at(0);
  const auto& [processor, vdso, mappings, kernel] = image.header().machine;
  const image::MemoryRegion& region = image.regions().at(0);
  const image::MemoryObject& object = image.objects().at(0);
  const image::RequiredFile& file = image.files().at(0);
  EXPECT_EQ(fmt::format("{} {} {} {} {} {} {} {} {}", image.header().thread_pointer, processor.architecture,
                        processor.state_size, processor.state_parts, processor.features[0], vdso,
                        mappings[0].offset, mappings[0].size, kernel.data()),
            "69632 1 2 3 4 5 6 7 8");
  EXPECT_EQ(fmt::format("{} {} {} {}", region.start, region.size, region.offset, region.protection),
            "65536 8192 4096 5");
  EXPECT_TRUE(region.backing == image::MemoryRegion::Backing::object &&
              region.traits == image::MemoryRegion::shared);
  EXPECT_EQ(fmt::format("{} {} {} {} {} {}", object.device, object.inode, object.size,
                        image.text(object.name), image.text(file.path), file.size),
            "3 5 16384 library / 9");
  std::array<char, 2> edge{};
  EXPECT_EQ(::pread(image::RestoredObjects(images).file_of(object).get(), edge.data(), 2, image::page - 1),
            2);
  EXPECT_EQ(edge, (std::array{'\0', 'x'}));
}

/// The job comes back, and still has its dictionary.
void expect_sample_snapshot(const Snapshot& snapshot) {
  control::Controller controller(snapshot.controller);
  EXPECT_EQ(snapshot.alarms.at(0).concern, control::Alarm::Concern::stranded);
  const control::JobPlan plan = controller.plan();
  controller.restart(plan.hosts, plan.limits);
  ASSERT_EQ(controller.checkpoint_state(), control::Checkpoints::State::restoring);
  for (const control::Incarnation who : sample_ranks) {
    controller.handle(control::Connected{who});
  }
  EXPECT_EQ(controller.checkpoint_state(), control::Checkpoints::State::idle);
  const control::Actions actions =
      controller.handle(sample_question(control::UseDictionary::Use::look_up, ""));
  const auto& answer = std::get<control::Answer>(std::get<control::Tell>(actions.at(0)).message);
  EXPECT_EQ(std::get<control::Found>(answer.reply).entries, (control::Entries{{"key", "value"}}));
}

void expect_sample(const CheckpointFolder& folder) {
  SCOPED_TRACE(folder.path);
  const SavedJob job = SavedJob::verify(folder);
  job.check_release();
  const SavedLaunch& launch = job.manifest.launch;
  const PortableProgram& program = launch.programs.at(0);
  EXPECT_EQ(fmt::format("{} {} {} {} {} {} {} {} {} {} {}", job.manifest.release, job.manifest.date,
                        job.manifest.images.at(0).time, launch.lineage, launch.job_name, launch.flags.at(0),
                        program.command.at(1), program.directory, program.launch_directory,
                        program.search_path, program.environment.at("A")),
            "sample 11 12 13 job -l in /data /home /bin b");
  expect_sample_image(job.images);
  expect_sample_snapshot(job.manifest.snapshot());
}

TEST(Formats, TheSampleOfEveryVersionOpens) {
  const std::string present = fmt::format("sample-{}-{}", manifest_version, control::link_version);
  if (!fs::exists(stored_formats() / present)) {
    ADD_FAILURE() << "store " << make_sample(present).path << " as " << stored_formats() / present;
  }
  for (const auto& entry : fs::directory_iterator(stored_formats())) {
    if (entry.is_directory()) {
      expect_sample({1, entry.path()});
    }
  }
}

/// The stored snapshots are from simulated jobs of a controller with the layout of manifest 1, each at a
/// moment when the machine that it is named for had something to keep.
TEST(Formats, SnapshotsOfManifest1KeepWhatEachMachineHeld) {
  const auto convert = [](const std::string& name) {
    const std::string bytes = read_file(stored_formats() / ("snapshot-1." + name), mebibyte).value();
    const control::ControllerSnapshot converted =
        legacy::convert_snapshot_1(std::as_bytes(std::span(bytes))).first;
    control::ControllerSnapshot loaded = control::Controller(converted).snapshot();
    EXPECT_EQ(wire::encode(Snapshot{loaded}), wire::encode(Snapshot{converted})) << name;
    return loaded;
  };
  const control::saved::Store store = convert("store").store;
  EXPECT_FALSE(store.segments.loans.empty());
  const control::Piece& piece = store.names.begin()->second.at(0);
  EXPECT_EQ(store.segments.segments.at(piece.segment).lease, piece.lease);
  EXPECT_FALSE(convert("copies").store.uncopied_commits.empty());
  EXPECT_FALSE(convert("gatherings").collectives.gatherings.empty());
  EXPECT_FALSE(convert("gatherings").collectives.revocations.empty());
  EXPECT_FALSE(convert("lookups").dictionaries.lookups.empty());
  EXPECT_FALSE(convert("rounds").pset_rounds.series.empty());
  EXPECT_FALSE(convert("rounds").set_changes.pending.empty());
  EXPECT_FALSE(convert("barriers").group_barriers.empty());
  EXPECT_FALSE(convert("spawns").spawns.empty());
  EXPECT_FALSE(convert("callers").checkpoints.callers.empty());
  EXPECT_GT(convert("callers").recoveries, 0);
}

TEST(Formats, ANewSampleIsLikeTheStoredOnes) {
  const std::string directory = fmt::format("{}ductile-sample-{}", testing::TempDir(), ::getpid());
  expect_sample(make_sample(directory));
  fs::remove_all(directory);
}

}  // namespace
}  // namespace ductile::launcher
