// Reads and writes the ABI's JSON from C11, with no library to link.
//
// A value is a davit_bytes that points into the text it came from, so reading allocates nothing. A
// missing or wrongly typed value reads as absent, which is a size of 0, and look-ups can be
// chained. The reader is for the host's payloads: it stays within its input, but does not validate
// it.
#ifndef DAVIT_C_JSON_H
#define DAVIT_C_JSON_H

// NOLINTBEGIN(modernize-*): this header is C.
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "davit/abi.h"

// ---- Internals ---------------------------------------------------------------------------------

static inline bool davit_detail_is_one_of(char c, const char* set) {
  return c != '\0' && strchr(set, c) != NULL;
}

static inline void davit_detail_advance(davit_bytes* rest, size_t count) {
  if (count == 0) return;
  rest->data += count;
  rest->size -= count;
}

// Takes the first value off `rest`, passing over any separators before it.
static inline davit_bytes davit_detail_take_value(davit_bytes* rest) {
  while (rest->size > 0 && davit_detail_is_one_of(rest->data[0], " \t\r\n,:")) {
    davit_detail_advance(rest, 1);
  }
  size_t size = 0;
  size_t depth = 0;
  bool in_string = false;
  for (; size < rest->size; ++size) {
    const char c = rest->data[size];
    if (in_string) {
      if (c == '\\' && size + 1 < rest->size) ++size;
      in_string = c != '"';
    } else if (depth == 0 && davit_detail_is_one_of(c, " \t\r\n,:}]")) {
      break;
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  const davit_bytes value = {rest->data, size};
  davit_detail_advance(rest, size);
  return value;
}

// Takes the four digits of a \u escape off `rest`.
static inline uint32_t davit_detail_take_hex(davit_bytes* rest) {
  char digits[5] = {0};
  for (size_t i = 0; i < 4 && rest->size > 0; ++i) {
    digits[i] = rest->data[0];
    davit_detail_advance(rest, 1);
  }
  return (uint32_t)strtoul(digits, NULL, 16) & 0xFFFFU;
}

// Takes what follows "\u" off `rest`. Half a surrogate pair gives the replacement character.
static inline uint32_t davit_detail_take_code_point(davit_bytes* rest) {
  const uint32_t high = davit_detail_take_hex(rest);
  if (high < 0xD800 || high > 0xDFFF) return high;
  if (high > 0xDBFF || rest->size < 6 || memcmp(rest->data, "\\u", 2) != 0) return 0xFFFD;
  davit_bytes after = {rest->data + 2, rest->size - 2};
  const uint32_t low = davit_detail_take_hex(&after);
  if (low < 0xDC00 || low > 0xDFFF) return 0xFFFD;
  *rest = after;
  return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

static inline size_t davit_detail_encode_utf8(uint32_t code_point, char out[4]) {
  static const unsigned char kLeadBits[] = {0x00, 0xC0, 0xE0, 0xF0};
  static const uint32_t kLimits[] = {0x80, 0x800, 0x10000};
  size_t trailing = 0;
  while (trailing < 3 && code_point >= kLimits[trailing]) ++trailing;
  for (size_t i = trailing; i > 0; --i, code_point >>= 6) {
    out[i] = (char)(0x80 | (code_point & 0x3F));
  }
  out[0] = (char)(kLeadBits[trailing] | code_point);
  return trailing + 1;
}

// Decodes one byte or escape off the non-empty inside of a string. Returns the bytes written.
static inline size_t davit_detail_take_char(davit_bytes* rest, char out[4]) {
  static const char kLetters[] = "bfnrt";
  static const char kControls[] = "\b\f\n\r\t";
  const bool escaped = rest->data[0] == '\\' && rest->size > 1;
  out[0] = rest->data[escaped ? 1 : 0];
  davit_detail_advance(rest, escaped ? 2 : 1);
  if (!escaped) return 1;
  if (out[0] == 'u') return davit_detail_encode_utf8(davit_detail_take_code_point(rest), out);
  for (size_t i = 0; kLetters[i] != '\0'; ++i) {
    if (out[0] == kLetters[i]) out[0] = kControls[i];
  }
  return 1;
}

// Sets `inside` to what lies between the value's delimiters, if the first of them is `opening`.
static inline bool davit_detail_open(davit_bytes value, char opening, davit_bytes* inside) {
  value = davit_detail_take_value(&value);
  if (value.size < 2 || value.data[0] != opening) return false;
  inside->data = value.data + 1;
  inside->size = value.size - 2;
  return true;
}

// ---- Reading -----------------------------------------------------------------------------------

// A position among the members of an object or the elements of an array.
typedef struct davit_json_iterator {
  davit_bytes key;  // A JSON string. Absent in an array.
  davit_bytes value;
  davit_bytes rest;
  bool in_object;
} davit_json_iterator;

// for (davit_json_iterator it = davit_json_iterate(items); davit_json_next(&it);) use(it.value);
static inline davit_json_iterator davit_json_iterate(davit_bytes container) {
  davit_json_iterator it = {{NULL, 0}, {NULL, 0}, {NULL, 0}, false};
  it.in_object = davit_detail_open(container, '{', &it.rest);
  if (!it.in_object) (void)davit_detail_open(container, '[', &it.rest);
  return it;
}

static inline bool davit_json_next(davit_json_iterator* it) {
  if (it->in_object) it->key = davit_detail_take_value(&it->rest);
  it->value = davit_detail_take_value(&it->rest);
  return it->value.size > 0;
}

// The number of members or elements.
static inline size_t davit_json_count(davit_bytes container) {
  size_t count = 0;
  for (davit_json_iterator it = davit_json_iterate(container); davit_json_next(&it);) ++count;
  return count;
}

// Whether the value is a string that, decoded, equals `text`.
static inline bool davit_json_equals(davit_bytes value, const char* text) {
  davit_bytes rest = {NULL, 0};
  if (!davit_detail_open(value, '"', &rest)) return false;
  davit_bytes expected = {text, strlen(text)};
  while (rest.size > 0) {
    char decoded[4];
    const size_t size = davit_detail_take_char(&rest, decoded);
    if (size > expected.size || memcmp(decoded, expected.data, size) != 0) return false;
    davit_detail_advance(&expected, size);
  }
  return expected.size == 0;
}

static inline davit_bytes davit_json_get(davit_bytes object, const char* key) {
  for (davit_json_iterator it = davit_json_iterate(object); davit_json_next(&it);) {
    if (davit_json_equals(it.key, key)) return it.value;
  }
  const davit_bytes absent = {NULL, 0};
  return absent;
}

// Decodes a string into `out`, with a NUL. If it is no string or does not fit, `out` is left empty
// and the result is false. A capacity of value.size always suffices.
static inline bool davit_json_string(davit_bytes value, char* out, size_t capacity) {
  if (capacity == 0) return false;
  davit_bytes rest = {NULL, 0};
  bool fits = davit_detail_open(value, '"', &rest);
  size_t used = 0;
  while (fits && rest.size > 0) {
    char decoded[4];
    const size_t size = davit_detail_take_char(&rest, decoded);
    fits = size < capacity - used;
    for (size_t i = 0; fits && i < size; ++i) out[used++] = decoded[i];
  }
  out[fits ? used : 0] = '\0';
  return fits;
}

// The value if it is a whole number that fits, else `fallback`.
static inline int64_t davit_json_int(davit_bytes value, int64_t fallback) {
  const bool negative = value.size > 0 && value.data[0] == '-';
  davit_detail_advance(&value, negative ? 1 : 0);
  if (value.size == 0) return fallback;
  int64_t below_zero = 0;  // Accumulates negatively, so that INT64_MIN fits.
  for (size_t i = 0; i < value.size; ++i) {
    const int digit = value.data[i] - '0';
    if (digit < 0 || digit > 9 || below_zero < (INT64_MIN + digit) / 10) return fallback;
    below_zero = (below_zero * 10) - digit;
  }
  if (negative) return below_zero;
  return below_zero == INT64_MIN ? fallback : -below_zero;
}

static inline bool davit_json_is_true(davit_bytes value) {
  return value.size == 4 && memcmp(value.data, "true", 4) == 0;
}

// ---- Writing -----------------------------------------------------------------------------------

// Growing text. Begin with {0}, and end with davit_json_free.
typedef struct davit_json_writer {
  char* data;
  size_t size;
  size_t capacity;
  bool failed;  // Memory ran out, or a format was wrong. It stays set.
} davit_json_writer;

static inline davit_bytes davit_json_text(const davit_json_writer* writer) {
  const davit_bytes text = {writer->data, writer->size};
  return text;
}

static inline void davit_json_free(davit_json_writer* writer) {
  const davit_json_writer empty = {NULL, 0, 0, false};
  free(writer->data);
  *writer = empty;
}

static inline void davit_detail_append(davit_json_writer* writer, const char* data, size_t size) {
  if (writer->failed || size == 0) return;
  if (size > writer->capacity - writer->size) {
    const size_t capacity = (2 * writer->capacity) + size + 256;
    char* const grown = (char*)realloc(writer->data, capacity);
    writer->failed = grown == NULL;
    if (grown == NULL) return;
    writer->data = grown;
    writer->capacity = capacity;
  }
  memcpy(writer->data + writer->size, data, size);
  writer->size += size;
}

static inline void davit_detail_append_string(davit_json_writer* writer, const char* text) {
  davit_detail_append(writer, "\"", 1);
  for (; *text != '\0'; ++text) {
    const unsigned char c = (unsigned char)*text;
    if (c < 0x20 || c == '"' || c == '\\') {
      char escape[8];
      davit_detail_append(writer, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", c));
    } else {
      davit_detail_append(writer, text, 1);
    }
  }
  davit_detail_append(writer, "\"", 1);
}

static inline void davit_detail_append_argument(davit_json_writer* writer, char letter,
                                                va_list* arguments) {
  char number[32] = "null";
  davit_bytes text = {NULL, 0};
  if (letter == 's') {
    const char* const string = va_arg(*arguments, const char*);
    if (string != NULL) {
      davit_detail_append_string(writer, string);
      return;
    }
  } else if (letter == 'v') {
    text = va_arg(*arguments, davit_bytes);
  } else if (letter == 'd') {
    (void)snprintf(number, sizeof number, "%d", va_arg(*arguments, int));
  } else if (letter == 'l') {
    (void)snprintf(number, sizeof number, "%" PRId64, va_arg(*arguments, int64_t));
  } else if (letter == 'f') {
    const double value = va_arg(*arguments, double);
    if (isfinite(value)) (void)snprintf(number, sizeof number, "%.17g", value);
    char* const comma = strchr(number, ',');  // The locale's decimal point.
    if (comma != NULL) *comma = '.';
  } else {
    writer->failed = true;
  }
  if (text.size > 0) {
    davit_detail_append(writer, text.data, text.size);
  } else {
    davit_detail_append(writer, number, strlen(number));
  }
}

// As davit_json_write, for functions that take a format themselves.
static inline void davit_json_vwrite(davit_json_writer* writer, const char* format,
                                     va_list* arguments) {
  for (; *format != '\0' && !writer->failed; ++format) {
    if (*format == '%') {
      // A '%' at the very end passes the NUL, which fails the writer and so ends the loop.
      davit_detail_append_argument(writer, format[1], arguments);
      if (!writer->failed) ++format;
    } else {
      davit_detail_append(writer, *format == '\'' ? "\"" : format, 1);
    }
  }
}

// Appends JSON from a format, in which ' stands for " and each of these for one whole value:
//   %s  const char*, UTF-8, as a string with its quotes; null for NULL
//   %v  davit_bytes, a JSON value as it is; null for an absent one
//   %d  int
//   %l  int64_t
//   %f  double; null unless it is finite
// For example: davit_json_write(&writer, "{'name': %s, 'replicas': %d}", name, 3);
static inline void davit_json_write(davit_json_writer* writer, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  davit_json_vwrite(writer, format, &arguments);
  va_end(arguments);
}

// NOLINTEND(modernize-*)

#endif  // DAVIT_C_JSON_H
