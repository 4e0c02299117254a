#include "unicode/unicode.hpp"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "gpstack/tools.hpp"

namespace gpstack::examples {
namespace {

/// ICU counts bytes in 32 bits, so it gets a file in pieces of about this size.
constexpr std::size_t piece_size = std::size_t{1} << 16U;

std::int32_t length_for_icu(std::string_view bytes) {
  return static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), INT32_MAX));
}

/// ICU lists every encoding that the bytes do not rule out, and this takes the first that it has evidence for. It ranks
/// one-byte code pages by the words of prose, and may call a French table KOI8-R, so they all stand for Windows-1252.
std::string detected_encoding(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  if (const char* marked = ucnv_detectUnicodeSignature(bytes.data(), length_for_icu(bytes), nullptr, &status)) {
    if (const std::string_view name = marked; name.starts_with("UTF-") && name != "UTF-7") return marked;
  }
  // Digits and separators in UTF-16 have zero bytes. ICU looks for them in 15 characters, so it is shown a row rather
  // than the header. For other encodings it is shown whole lines, from the first that is not ASCII.
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  const bool wide = std::ranges::count(bytes, '\0') > 1 + (std::ssize(bytes) / 16);
  const auto accent =
      static_cast<std::size_t>(std::ranges::find_if(bytes, [](char c) { return (c & 0x80) != 0; }) - bytes.begin());
  const std::size_t line_end = wide ? bytes.find_first_of("\r\n") : bytes.find_last_of("\r\n", accent);
  if (line_end != std::string_view::npos) bytes.remove_prefix(wide ? line_end - (line_end % 2) : line_end);
  const std::string sample = std::string(bytes.substr(0, bytes.find_first_of("\r\n", piece_size))) + '\n';

  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), sample.data(), length_for_icu(sample), &status);
  std::int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, static_cast<std::size_t>(count))) {
    const std::string name = ucsdet_getName(match, &status);
    // A confidence of 10 means only "not impossible", and no one-byte code page reaches 100.
    const std::int32_t confidence = ucsdet_getConfidence(match, &status);
    if (name.starts_with("UTF-16") == wide && confidence > (wide || name == "UTF-8" ? 10 : 99)) return name;
  }
  return "windows-1252";
}

/// Bytes that mean nothing in the encoding are an error, since a stand-in for them could merge two categories.
FileText decoded(std::string_view bytes, std::string_view file_name, const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  FileText file{.encoding = ucnv_getType(from.getAlias()) == UCNV_UTF8 ? "UTF-8" : encoding};
  file.text.reserve(bytes.size());
  std::u16string buffer(4 * piece_size, 0);
  for (std::size_t at = 0; at < bytes.size() && U_SUCCESS(status); at += piece_size) {
    const std::string_view piece = bytes.substr(at, piece_size);
    const char* source = piece.data();
    char16_t* target = buffer.data();
    const auto last = static_cast<UBool>(at + piece_size >= bytes.size());
    ucnv_toUnicode(from.getAlias(), &target, target + buffer.size(), &source, source + piece.size(), nullptr, last,
                   &status);
    icu::UnicodeString(buffer.data(), static_cast<std::int32_t>(target - buffer.data())).toUTF8String(file.text);
  }
  if (U_FAILURE(status)) {
    tools::fail<FileError>(
        file_name, ", line ", std::ranges::count(file.text, '\n') + 1, ": bytes that are not ", file.encoding,
        ", so the file is binary, damaged or in another encoding; give --encoding, or save it as CSV in UTF-8");
  }
  return file;
}

std::string in_normal_form(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  std::string normal;
  icu::StringByteSink<std::string> sink(&normal);
  if (const icu::Normalizer2* form = icu::Normalizer2::getNFCInstance(status)) {
    form->normalizeUTF8(0, {text.data(), length_for_icu(text)}, sink, nullptr, status);
  }
  if (U_FAILURE(status)) tools::fail<Error>("ICU cannot normalise text: ", u_errorName(status));
  return normal;
}

}  // namespace

bool is_known_encoding(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  return icu::LocalUConverterPointer(ucnv_open(name.c_str(), &status)).isValid() != 0;
}

TableOptions with_unicode(TableOptions options, const std::string& encoding) {
  options.decode = [encoding](std::string_view bytes, std::string_view file_name) {
    return decoded(bytes, file_name, encoding.empty() ? detected_encoding(bytes) : encoding);
  };
  options.normalise = in_normal_form;
  return options;
}

}  // namespace gpstack::examples
