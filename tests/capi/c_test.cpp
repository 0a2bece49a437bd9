#include "fixture.hpp"

#include <specfold/image.h>
#include <specfold/specfold.h>

#include <future>
#include <thread>

namespace specfold::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

void ok(specfold_status status) {
  if (status != SPECFOLD_SUCCESS) throw std::runtime_error(specfold_last_error());
}

#define EXPECT_REFUSED(call, status, text)                                                         \
  EXPECT_EQ(call, status);                                                                         \
  EXPECT_THAT(specfold_last_error(), HasSubstr(text))

class CApi : public testing::TestWithParam<Device> {
protected:
  template <class T, class Make, class... Arguments>
  T* make(void (*release)(T*), Make function, Arguments... arguments) {
    T* handle = nullptr;
    ok(function(arguments..., &handle));
    return handles.keep(handle, release);
  }

  specfold_kernel* kernel(const char* name) {
    auto* bundle = make(specfold_executable_bundle_release, specfold_build, input, device);
    return make(specfold_kernel_release, specfold_get_kernel, bundle, name);
  }

  specfold_memory* zeros(std::size_t bytes) {
    auto* memory = make(specfold_memory_release, specfold_memory_allocate, device, bytes,
                        SPECFOLD_MEMORY_DEVICE);
    ok(specfold_queue_fill8(queue, memory, 0, bytes, nullptr));
    return memory;
  }

  template <class T> std::vector<T> read(specfold_memory* memory) {
    std::vector<T> host(specfold_memory_size(memory) / sizeof(T));
    ok(specfold_queue_read(queue, host.data(), memory, specfold_memory_size(memory), nullptr));
    ok(specfold_queue_wait(queue));
    return host;
  }

  Handles handles;
  specfold_device* device =
      make(specfold_device_release, specfold_device_open, GetParam().info().id.c_str());
  specfold_queue* queue =
      make(specfold_queue_release, specfold_queue_create, device, SPECFOLD_QUEUE_PROFILING);
  specfold_input_bundle* input = make(specfold_input_bundle_release, specfold_load_binary,
                                      c_kernels().data(), c_kernels().size());
  const specfold_range one{1, {1}};
};

INSTANTIATE_TEST_SUITE_P(, CApi, testing::ValuesIn(chosen_devices()), device_label);

TEST_P(CApi, FindsAllocationsAndUsesHostMemory) {
  specfold_memory* memory = zeros(64);
  auto* start = static_cast<char*>(specfold_memory_data(memory));
  auto* found = make(specfold_memory_release, specfold_memory_find, start + 63);
  EXPECT_EQ(specfold_memory_data(found), start);
  EXPECT_EQ(specfold_memory_size(found), 64U);
  specfold_memory_kind kind = SPECFOLD_MEMORY_HOST;
  ok(specfold_memory_get_kind(found, &kind));
  EXPECT_EQ(kind, SPECFOLD_MEMORY_DEVICE);
  specfold_device_info info;
  ok(specfold_device_get_info(make(specfold_device_release, specfold_memory_get_device, found),
                              &info));
  EXPECT_EQ(info.id, GetParam().info().id);

  std::vector<char> host(4096);
  EXPECT_EQ(make(specfold_memory_release, specfold_memory_find, host.data()), nullptr);
  specfold_device_abilities abilities;
  ok(specfold_device_get_abilities(device, &abilities));
  specfold_memory* lent = nullptr;
  ASSERT_EQ(specfold_memory_use_host(device, host.data(), host.size(), &lent),
            abilities.uses_host_in_place ? SPECFOLD_SUCCESS : SPECFOLD_ERROR_FEATURE_NOT_SUPPORTED);
  if (lent == nullptr) return;
  ok(specfold_queue_fill8(queue, lent, 7, host.size(), nullptr));
  ok(specfold_queue_wait(queue));
  specfold_memory_release(lent);
  EXPECT_THAT(host, Each(7));
}

TEST_P(CApi, FillsSamplesAndMapsImages) {
  if (!GetParam().info().abilities.has_images) GTEST_SKIP() << "the device has no images";
  specfold_image_layout layout{
      SPECFOLD_IMAGE_2D, SPECFOLD_ORDER_R, SPECFOLD_CHANNEL_INT32, {2, 2, 1}};
  auto* image = make(specfold_image_release, specfold_image_allocate, device, &layout);
  const std::array host{1, 2, 0, 3, 4};
  ok(specfold_queue_write_image(queue, image, host.data(), sizeof host, {12, 0}, nullptr));
  const std::array<std::size_t, 3> origin{0, 1, 0};
  const std::array<std::size_t, 3> size{1, 1, 1};
  auto* part = make(specfold_image_release, specfold_image_part, image, origin.data(), size.data());
  ok(specfold_queue_fill_image(queue, part, std::array{-5.0, 0.0, 0.0, 0.0}.data(), nullptr));

  specfold_memory* out = zeros(3 * sizeof(int));
  const std::array arguments{
      specfold_buffer(out), specfold_image_value(image),
      specfold_sampler(false, SPECFOLD_ADDRESS_CLAMP, SPECFOLD_FILTER_NEAREST)};
  const specfold_range three{1, {3}};
  const char* text = R"(kernel void second_row(global int* out, image2d_t in, sampler_t how) {
    out[get_global_id(0)] = read_imagei(in, how, (int2)(get_global_id(0), 1)).x; })";
  input = make(specfold_input_bundle_release, specfold_load_source, text, nullptr);
  ok(specfold_queue_launch(queue, kernel("second_row"), &three, arguments.data(), 3, nullptr));
  EXPECT_THAT(read<int>(out), ElementsAre(-5, 4, 0));

  specfold_mapping* mapping = nullptr;
  specfold_pitches pitches{};
  ok(specfold_queue_map_image(queue, image, SPECFOLD_MAP_READ, &mapping, &pitches, nullptr));
  ok(specfold_queue_wait(queue));
  EXPECT_EQ(static_cast<int*>(specfold_mapping_data(mapping))[pitches.row / sizeof(int)], -5);
  specfold_mapping_release(mapping);

  layout.order = SPECFOLD_ORDER_BGRA;
  EXPECT_REFUSED(specfold_image_wrap(out, &layout, {}, &image),
                 SPECFOLD_ERROR_FEATURE_NOT_SUPPORTED, "bgra with the type int32");
}

TEST_P(CApi, ListsTheDevicesOfChosenBackEnds) {
  std::size_t count = 0;
  ok(specfold_device_count_of("cpu", &count));
  EXPECT_EQ(count, 1U);
  specfold_device_info info;
  ok(specfold_device_get_info(make(specfold_device_release, specfold_device_at_of, "cpu", 0),
                              &info));
  EXPECT_STREQ(info.id, "cpu");
  EXPECT_REFUSED(specfold_device_count_of("gpu", &count), SPECFOLD_ERROR_INVALID, "'gpu'");
}

TEST_P(CApi, CompilesLinksAndBuildsInSteps) {
  const auto compiled = [&](const char* text) {
    return make(specfold_input_bundle_release, specfold_compile_source, text, nullptr);
  };
  const std::array parts{compiled(R"(
      #warning careful
      typedef union { struct { char tag; int value; } tagged; char bytes[8]; } Either;
      int twice(int);
      kernel void k(global int* restrict out, Either e) { *out = twice(e.bytes[2]); })"),
                         compiled("int twice(int x) { return 2 * x; }")};
  specfold_executable_bundle* unlinked = nullptr;
  EXPECT_REFUSED(specfold_build_checked(parts[0], device, &unlinked), SPECFOLD_ERROR_BUILD,
                 "twice");

  auto* linked = make(specfold_input_bundle_release, specfold_link, parts.data(), parts.size());
  specfold_parameter_info parameter;
  ok(specfold_parameter_at(linked, 0, 0, &parameter));
  EXPECT_STREQ(parameter.type_name, "int*");
  EXPECT_STREQ(parameter.address_qualifier, "global");
  EXPECT_TRUE(parameter.is_restrict);

  auto* built = make(specfold_executable_bundle_release, specfold_build_checked, linked, device);
  const char* log = nullptr;
  ok(specfold_executable_bundle_log(built, &log));
  EXPECT_THAT(log, HasSubstr("careful"));
  auto* k = make(specfold_kernel_release, specfold_get_kernel, built, "k");
  specfold_kernel_limits limits;
  ok(specfold_kernel_get_limits(k, &limits));
  EXPECT_GE(limits.max_group_size, limits.preferred_group_multiple);

  specfold_memory* out = zeros(sizeof(int));
  const std::array<char, 8> either{1, 2, 21};
  const std::array arguments{specfold_buffer(out), specfold_bytes(either.data(), either.size())};
  ok(specfold_queue_launch(queue, k, &one, arguments.data(), arguments.size(), nullptr));
  EXPECT_THAT(read<int>(out), ElementsAre(42));
}

TEST_P(CApi, ACheckedLaunchFailsWithItsReport) {
  if (GetParam().info().abilities.checks == Checks::none) GTEST_SKIP() << "it checks nothing";
  auto* built = make(specfold_executable_bundle_release, specfold_build_with_checks, input, device,
                     SPECFOLD_CHECKS_ALL);
  auto* add = make(specfold_kernel_release, specfold_get_kernel, built, "add");
  const specfold_range three{1, {3}};
  const specfold_value two_ints = specfold_buffer(zeros(2 * sizeof(int)));
  ok(specfold_queue_launch(queue, add, &three, &two_ints, 1, nullptr));
  EXPECT_REFUSED(specfold_queue_wait(queue), SPECFOLD_ERROR_KERNEL, "writes 4 bytes at data[2]");
}

TEST_P(CApi, DescribesDevicesKernelsAndConstants) {
  specfold_device_info info;
  ok(specfold_device_get_info(device, &info));
  EXPECT_EQ(info.id, GetParam().info().id);
  EXPECT_EQ(info.backend, to_string(GetParam().info().backend));
  std::size_t count = 0;
  ok(specfold_device_count(&count));
  EXPECT_NE(make(specfold_device_release, specfold_device_at, count - 1), nullptr);

  std::map<std::string, std::size_t> parameters;
  for (std::size_t i = 0; i < specfold_kernel_count(input); ++i) {
    specfold_kernel_info entry;
    ok(specfold_kernel_at(input, i, &entry));
    parameters[entry.name] = entry.parameter_count;
  }
  EXPECT_EQ(parameters, (decltype(parameters){{"add", 1}, {"gather", 7}, {"shape", 1}}));

  specfold_constant_info constant;
  ASSERT_EQ(specfold_constant_count(input), 1U);
  ok(specfold_constant_at(input, 0, &constant));
  EXPECT_STREQ(constant.name, "amount");
  EXPECT_STREQ(constant.type, "i32");
  EXPECT_EQ(*static_cast<const int*>(constant.default_value), 7);
  EXPECT_REFUSED(specfold_constant_at(input, 1, &constant), SPECFOLD_ERROR_INVALID, "index 1");
}

TEST_P(CApi, EachBuildFreezesItsValues) {
  specfold_memory* data = zeros(sizeof(int));
  const specfold_value argument = specfold_buffer(data);
  auto* copy = make(specfold_input_bundle_release, specfold_input_bundle_copy, input);
  std::vector kernels{kernel("add")};
  ok(specfold_set_constant(input, "amount", specfold_int(-100)));
  kernels.push_back(kernel("add"));
  ok(specfold_set_constant_by_id(input, 0, specfold_uint(1000)));
  kernels.push_back(kernel("add"));
  for (specfold_kernel* add : kernels)
    ok(specfold_queue_launch(queue, add, &one, &argument, 1, nullptr));
  EXPECT_THAT(read<int>(data), ElementsAre(907));

  int value = 0;
  ok(specfold_get_constant(copy, "amount", &value, sizeof value));
  EXPECT_EQ(value, 7);
  EXPECT_REFUSED(specfold_set_constant(input, "amount", specfold_float(0.5)),
                 SPECFOLD_ERROR_INVALID, "i32");
  EXPECT_REFUSED(specfold_set_constant(input, "amuont", specfold_int(1)), SPECFOLD_ERROR_INVALID,
                 "amount");
  EXPECT_REFUSED(specfold_get_constant_by_id(input, 0, &value, 2), SPECFOLD_ERROR_INVALID,
                 "4 bytes");
  ok(specfold_get_constant_by_id(input, 0, &value, sizeof value));
  EXPECT_EQ(value, 1000);
}

TEST_P(CApi, PassesEveryKindOfValue) {
  specfold_memory* out = zeros(5 * sizeof(long));
  const Pair pair{100, 5};
  std::array arguments{specfold_pointer(specfold_memory_data(out)),
                       specfold_int(-3),
                       specfold_bool(true),
                       specfold_uint(UINT64_MAX),
                       specfold_float(2.5),
                       specfold_bytes(&pair, sizeof pair),
                       specfold_local(sizeof(int))};
  specfold_kernel* gather = kernel("gather");
  const auto launch = [&] {
    return specfold_queue_launch(queue, gather, &one, arguments.data(), arguments.size(), nullptr);
  };
  ok(launch());
  EXPECT_THAT(read<long>(out), ElementsAre(-3, 1, -1, 5, 105));

  arguments[1] = specfold_int(300);
  EXPECT_REFUSED(launch(), SPECFOLD_ERROR_KERNEL_ARGUMENT, "300");
  arguments[1] = {}; // NOLINT(bugprone-invalid-enum-default-initialization)
  EXPECT_REFUSED(launch(), SPECFOLD_ERROR_KERNEL_ARGUMENT, "argument 1");
}

TEST_P(CApi, RangesStartWithX) {
  specfold_memory* out = zeros(6 * sizeof(long));
  const specfold_value argument = specfold_buffer(out);
  specfold_kernel* shape = kernel("shape");
  const auto launch = [&](specfold_range range) {
    return specfold_queue_launch(queue, shape, &range, &argument, 1, nullptr);
  };
  ok(launch({2, {8, 6, 99}, {4, 3, 99}}));
  EXPECT_THAT(read<long>(out), ElementsAre(8, 6, 1, 4, 3, 1));
  EXPECT_REFUSED(launch({0, {8}}), SPECFOLD_ERROR_ND_RANGE, "1 to 3");
  EXPECT_REFUSED(launch({2, {8, 6}, {4}}), SPECFOLD_ERROR_ND_RANGE, "zero");
}

TEST_P(CApi, FillsCountElementsAndNoMore) {
  std::array<specfold_memory*, 6> to{};
  for (specfold_memory*& memory : to) memory = zeros(48);
  const std::array<uint64_t, 2> wide{1, 2};
  ok(specfold_queue_fill8(queue, to[0], 0x11, 9, nullptr));
  ok(specfold_queue_fill16(queue, to[1], 0x1122, 5, nullptr));
  ok(specfold_queue_fill32(queue, to[2], 0x11223344, 3, nullptr));
  ok(specfold_queue_fill64(queue, to[3], 0x1122334455667788, 1, nullptr));
  ok(specfold_queue_fill128(queue, to[4], wide.data(), 2, nullptr));
  ok(specfold_queue_fill(queue, make(specfold_memory_release, specfold_memory_slice, to[5], 1, 6),
                         "\1\2\3", 3, 2, nullptr));
  EXPECT_THAT(read<uint64_t>(to[0]), ElementsAre(0x1111111111111111, 0x11, 0, 0, 0, 0));
  EXPECT_THAT(read<uint64_t>(to[1]), ElementsAre(0x1122112211221122, 0x1122, 0, 0, 0, 0));
  EXPECT_THAT(read<uint64_t>(to[2]), ElementsAre(0x1122334411223344, 0x11223344, 0, 0, 0, 0));
  EXPECT_THAT(read<uint64_t>(to[3]), ElementsAre(0x1122334455667788, 0, 0, 0, 0, 0));
  EXPECT_THAT(read<uint64_t>(to[4]), ElementsAre(1, 2, 1, 2, 0, 0));
  EXPECT_THAT(read<uint64_t>(to[5]), ElementsAre(0x03020103020100, 0, 0, 0, 0, 0));
  EXPECT_REFUSED(specfold_queue_fill128(queue, to[4], wide.data(), 4, nullptr),
                 SPECFOLD_ERROR_INVALID, "past the end");
  EXPECT_REFUSED(specfold_queue_fill128(queue, to[4], nullptr, 1, nullptr), SPECFOLD_ERROR_INVALID,
                 "NULL");
}

TEST_P(CApi, EventsOrderTwoQueues) {
  const std::vector<int> host(1 << 18, 5);
  const std::size_t bytes = host.size() * sizeof(int);
  specfold_memory* first = zeros(bytes);
  specfold_memory* second = zeros(bytes);
  ok(specfold_queue_wait(queue));
  auto* other = make(specfold_queue_release, specfold_queue_create, device, 0);
  auto* written =
      make(specfold_event_release, specfold_queue_write, other, first, host.data(), bytes);
  ok(specfold_queue_barrier(queue, &written, 1, nullptr));
  auto* copied = make(specfold_event_release, specfold_queue_copy, queue, second, first, bytes);
  bool complete = false;
  ok(specfold_event_wait_for(copied, UINT64_MAX, &complete));
  EXPECT_TRUE(complete);
  EXPECT_THAT(read<int>(second), Each(5));

  specfold_event_times times;
  ok(specfold_event_get_times(copied, &times));
  EXPECT_LT(times.started, times.ended);
  EXPECT_REFUSED(specfold_event_get_times(written, &times), SPECFOLD_ERROR_PROFILING, "profiling");
}

TEST_P(CApi, CommandsDependOnUserEventsAndHostTasks) {
  specfold_memory* data = zeros(2);
  auto* user = make(specfold_event_release, specfold_user_event_create);
  auto* after_user = make(specfold_queue_release, specfold_queue_after, queue, &user, 1);
  auto* refusal = make(
      specfold_event_release, specfold_queue_host_task, after_user, +[](void*) { return 7; },
      nullptr);
  auto* after_task = make(specfold_queue_release, specfold_queue_after, queue, &refusal, 1);
  auto* skipped = make(specfold_event_release, specfold_queue_fill8, after_task, data, 9, 2);
  ok(specfold_queue_fill8(queue, data, 1, 1, nullptr));

  std::promise<specfold_event_status> ended;
  std::promise<specfold_event_status> started;
  const auto tell = [](const specfold_event* event, void* promise) {
    specfold_event_status status{};
    specfold_event_get_status(event, &status);
    static_cast<decltype(ended)*>(promise)->set_value(status);
  };
  ok(specfold_event_when_started(skipped, tell, &started));
  ok(specfold_event_when_ended(skipped, tell, &ended));
  EXPECT_REFUSED(specfold_user_event_complete(skipped), SPECFOLD_ERROR_INVALID, "not a user event");
  ok(specfold_user_event_complete(user));
  EXPECT_EQ(started.get_future().get(), SPECFOLD_EVENT_FAILED);
  EXPECT_EQ(ended.get_future().get(), SPECFOLD_EVENT_FAILED);
  EXPECT_REFUSED(specfold_queue_wait(queue), SPECFOLD_ERROR_RUNTIME, "returned 7");
  EXPECT_THAT(read<char>(data), ElementsAre(1, 0));
}

TEST_P(CApi, MapsAndCopiesBoxes) {
  specfold_memory* data = zeros(6);
  const std::array<char, 3> column{9, 1, 2};
  const specfold_box box{1, 2, 1, {.offset = 1, .row_pitch = 3}, {.offset = 1}};
  ok(specfold_queue_write_box(queue, data, column.data(), column.size(), &box, nullptr));
  specfold_mapping* mapping = nullptr;
  ok(specfold_event_wait(make(specfold_event_release, specfold_queue_map, queue, data,
                              SPECFOLD_MAP_READ_WRITE, &mapping)));
  static_cast<char*>(specfold_mapping_data(mapping))[1] += 4;
  ok(specfold_queue_unmap(queue, mapping, nullptr));
  specfold_mapping_release(mapping);
  EXPECT_THAT(read<char>(data), ElementsAre(0, 5, 0, 0, 2, 0));
}

TEST(CErrors, AFailedCallClearsItsHandleAndNamesTheCause) {
  auto* device = reinterpret_cast<specfold_device*>(1);
  EXPECT_REFUSED(specfold_device_open("abacus", &device), SPECFOLD_ERROR_INVALID, "abacus");
  EXPECT_EQ(device, nullptr);
  EXPECT_REFUSED(specfold_device_open("cpu", nullptr), SPECFOLD_ERROR_INVALID, "NULL");
  EXPECT_REFUSED(specfold_queue_wait(nullptr), SPECFOLD_ERROR_INVALID, "`queue` is NULL");

  specfold_input_bundle* input = nullptr;
  const std::array<const char*, 2> options{"-DNAME=missing", nullptr};
  EXPECT_REFUSED(specfold_load_source("kernel void k() { NAME; }", options.data(), &input),
                 SPECFOLD_ERROR_BUILD, "missing");
  EXPECT_NE(specfold_load_file("no/such.spv", nullptr, &input), SPECFOLD_SUCCESS);
  EXPECT_THAT(specfold_last_error(), HasSubstr("no/such.spv"));
  EXPECT_NE(specfold_load_binary(c_kernels().data(), 40, &input), SPECFOLD_SUCCESS);
  EXPECT_STREQ(specfold_status_name(SPECFOLD_ERROR_ND_RANGE), "nd_range");
}

TEST(CErrors, EachThreadHasItsOwnMessage) {
  specfold_queue_wait(nullptr);
  std::thread([] {
    EXPECT_STREQ(specfold_last_error(), "");
    specfold_event_wait(nullptr);
  }).join();
  EXPECT_THAT(specfold_last_error(), HasSubstr("queue"));
}

} // namespace
} // namespace specfold::test
