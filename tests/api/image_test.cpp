#include "device_test.hpp"

namespace specfold::test {
namespace {

using testing::ElementsAre;

class Images : public DeviceTest {
protected:
  void SetUp() override {
    if (!device.info().abilities.has_images) GTEST_SKIP() << "the device has no images";
  }

  Kernel far_corner() const {
    return kernel("k", compile_source(R"(
      kernel void k(global uint* out, read_only image2d_t in) {
        *out = read_imageui(in, get_image_dim(in) - 1).x;
      })"));
  }

  static constexpr ImageFormat bytes{ChannelOrder::r, ChannelType::uint8};
};

INSTANTIATE_TEST_SUITE_P(, Images, testing::ValuesIn(chosen_devices()), device_label);

TEST_P(Images, ACommandKeepsItsImageAlive) {
  const Memory out = zeros(1);
  const UserEvent gate;
  {
    const Image image(device, {.format = bytes, .size = {300, 300, 1}});
    queue.fill_image(image, {7});
    const Event& closed = gate;
    queue.submit(far_corner(), {{1}}, std::array<Value, 2>{out, image}, {&closed, 1});
  }
  queue.fill_image(Image(device, {.format = bytes, .size = {300, 300, 1}}), {9});
  gate.complete();
  EXPECT_THAT(download<int>(out), ElementsAre(7));
}

TEST_P(Images, APixelMayLieBeyondTheReachOf32Bits) {
  constexpr std::size_t pitch = std::size_t{1} << 30;
  const Image image(queue.allocate((4 * pitch) + 2), {.format = bytes, .size = {2, 5, 1}}, {pitch});
  const Memory out = zeros(1);
  queue.fill_image(image.part({0, 0, 0}, {2, 4, 1}), {1});
  queue.fill_image(image.part({0, 4, 0}, {2, 1, 1}), {5});
  queue.launch(far_corner(), {{1}}, out, image);
  EXPECT_THAT(download<int>(out), ElementsAre(5));
}

TEST_P(Images, PitchesAndRegionsAreChecked) {
  const Memory memory = zeros(16);
  const ImageLayout layout{.size = {3, 4, 1}};
  EXPECT_THAT([&] { Image(memory, layout, {8}); }, fails(errc::invalid, "row pitch 8"));
  EXPECT_THAT([&] { Image(memory, layout, {14}); }, fails(errc::invalid, "whole pixels"));
  EXPECT_THAT([&] { Image(memory, layout, {20}); }, fails(errc::invalid, "takes 72 bytes"));
  const Image image(memory, layout, {16});
  EXPECT_THAT([&] { image.part({2, 0, 0}, {2, 1, 1}); }, fails(errc::invalid, "do not lie inside"));
  EXPECT_THAT([&] { queue.copy_image(image, image.part({}, {1, 1, 1})); },
              fails(errc::invalid, "3 x 4 x 1"));
}

} // namespace
} // namespace specfold::test
