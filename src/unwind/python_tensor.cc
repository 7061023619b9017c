// PyTorch's TensorImpl moves its fields between releases. So they are found by how they agree: the
// sizes are those whose product stands behind them.
#include "unwind/python_objects.h"

namespace sonde::unwind {
namespace {

constexpr std::string_view kTensorTypes[] = {"uint8",           "int8",
                                             "int16",           "int32",
                                             "int64",           "float16",
                                             "float32",         "float64",
                                             "complex32",       "complex64",
                                             "complex128",      "bool",
                                             "qint8",           "quint8",
                                             "qint32",          "bfloat16",
                                             "quint4x2",        "quint2x4",
                                             "bits1x8",         "bits2x4",
                                             "bits4x2",         "bits8",
                                             "bits16",          "float8_e5m2",
                                             "float8_e4m3fn",   "float8_e5m2fnuz",
                                             "float8_e4m3fnuz", "uint16",
                                             "uint32",          "uint64"};

constexpr std::pair<int8_t, std::string_view> kTensorDevices[] = {
    {0, "cpu"},  {1, "cuda"},  {6, "hip"},  {9, "xla"},   {12, "xpu"},
    {13, "mps"}, {14, "meta"}, {15, "hpu"}, {19, "mtia"}, {20, "privateuseone"}};

struct TensorFields {
  uint64_t dimensions;
  std::array<uint64_t, 10> sizes_and_strides;  // Or, beyond five dimensions, a pointer to them.
  uint64_t storage_offset;
  uint64_t elements;
  uint16_t dtype;
  std::array<int8_t, 3> device;
};

struct Tensor {
  TensorFields fields;
  uint64_t sizes = 0;
  std::string_view device;
  int8_t device_index = -1;
};

bool read_tensor(AddressSpace& space, uint64_t address, Tensor& tensor) {
  const TensorFields& fields = tensor.fields;
  if (!space.read(address, tensor.fields) || fields.dimensions > 64 ||
      fields.dtype >= std::size(kTensorTypes))
    return false;
  tensor.sizes = fields.dimensions > 5 ? fields.sizes_and_strides[0] : address + 8;
  uint64_t product = 1;
  for (uint64_t i = 0; i < fields.dimensions; ++i) product *= space.peek(tensor.sizes + 8 * i);
  // An optional: its flag comes last, or before 2.2 first.
  const auto [a, b, c] = fields.device;
  const bool is_flag_last = c == 1 && (a != 1 || b < 16);
  tensor.device = {};
  tensor.device_index = is_flag_last ? b : c;
  for (const auto& [number, name] : kTensorDevices) {
    if ((is_flag_last || a == 1) && number == (is_flag_last ? a : b)) tensor.device = name;
  }
  return product == fields.elements && !tensor.device.empty();
}

// The tensor and its storage both start with a table of functions and one or two words of counts.
void describe_scalar(AddressSpace& space, uint64_t impl, const Tensor& tensor, ValueText& text) {
  const std::string_view dtype = kTensorTypes[tensor.fields.dtype];
  const uint64_t first = space.view(space.peek(impl + 16), 8).empty() ? 24 : 16;
  const uint64_t width = dtype.ends_with("64") ? 8 : dtype.ends_with("32") ? 4 : 1;
  const uint64_t data = space.peek(space.peek(impl + first) + first);
  if (space.is_plain_memory(data) &&
      describe_number(space, data + width * tensor.fields.storage_offset, dtype, text))
    text << ", ";
}

}  // namespace

bool describe_tensor(AddressSpace& space, uint64_t object, ValueText& text) {
  // Most releases have a flag in front of the pointer.
  const uint64_t impl =
      space.peek(object + (space.view(space.peek(object + 16), 8).empty() ? 24 : 16));
  Tensor tensor;
  for (uint64_t offset = 48; !read_tensor(space, impl + offset, tensor); offset += 8) {
    if (offset == 88) return false;
  }
  text << "tensor(";
  if (tensor.fields.elements == 1 && tensor.device == "cpu")
    describe_scalar(space, impl, tensor, text);
  describe_shape(space, tensor.sizes, tensor.fields.dimensions, text);
  text << ", dtype=" << kTensorTypes[tensor.fields.dtype] << ", device=" << tensor.device;
  if (tensor.device_index >= 0) text << ":" << static_cast<uint64_t>(tensor.device_index);
  text << ")";
  return true;
}

}  // namespace sonde::unwind
