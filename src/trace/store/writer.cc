#include "trace/store/writer.h"

namespace sonde::trace {

StoreWriter::StoreWriter(const TempFile& file, const std::string& folder, uint64_t offset,
                         uint64_t most_events)
    : file_(file), links_(folder, size_t{16} << 20) {
  const auto reserve = [&](uint64_t size) {
    offset = align_up(offset, 4096) + size;
    return offset - size;
  };
  for (size_t i = 0; i < kColumns; ++i)
    columns_.emplace_back(file, header_.columns[i] = reserve(most_events * kColumnWidths[i]));
  for (size_t i = 0; i < kLevels; ++i)
    levels_.emplace_back(file,
                         header_.levels[i] = reserve(block_count(most_events, i) * sizeof(Block)));
  header_.links = reserve(0);
}

void StoreWriter::append(const Event& event, bool is_counter) {
  columns_[kStarts].append(bytes_of(event.start));
  columns_[kDurations].append(bytes_of(event.duration));
  columns_[kValues].append(bytes_of(event.value));
  columns_[kLinks].append(bytes_of(event.link));
  columns_[kArgs].append(bytes_of(event.args));
  columns_[kLabels].append(bytes_of(event.label));
  columns_[kStates].append(bytes_of(event.state));
  if (event.link != 0) links_.add(0, {event.link, header_.events});
  blocks_[0].add(block_of(event.start, event.duration, event.value, event.label, is_counter));
  ++header_.events;
  for (size_t i = 0;
       i < kLevels && block_count(header_.events, i) > block_count(header_.events - 1, i); ++i) {
    levels_[i].append(bytes_of(blocks_[i]));
    blocks_[i + 1].add(std::exchange(blocks_[i], {}));
  }
}

void StoreWriter::finish(const Catalog& catalog) {
  for (Appender& column : columns_) column.flush();
  for (Appender& level : levels_) level.flush();
  Appender rest(file_, header_.links);
  links_.drain(0, [&](const Link& link) { rest.append(bytes_of(link)); });
  header_.catalog = rest.offset();
  header_.link_count = (header_.catalog - header_.links) / sizeof(Link);
  rest.append(as_bytes(encode(catalog)));
  rest.flush();
  file_.write(0, bytes_of(header_));
}

}  // namespace sonde::trace
