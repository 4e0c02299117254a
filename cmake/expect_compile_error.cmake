# Passes if COMPILER refuses SOURCE, saying the words that follow "// error: " in its first line.
file(READ "${SOURCE}" text)
if(NOT text MATCHES "^// error: ([^\r\n]+)")
  message(FATAL_ERROR "The first line of ${SOURCE} must be: // error: <words of the expected message>")
endif()
set(expected "${CMAKE_MATCH_1}")

list(TRANSFORM INCLUDES PREPEND -I)
set(ENV{LC_ALL} C)
execute_process(COMMAND "${COMPILER}" -std=c++20 -fsyntax-only -w -DGPSTACK_COMPILED ${INCLUDES} "${SOURCE}"
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)

string(FIND "${output}" "${expected}" position)
if(status EQUAL 0)
  message(FATAL_ERROR "${SOURCE} compiled, but must not")
elseif(position EQUAL -1)
  message(FATAL_ERROR "The compiler did not say \"${expected}\", but:\n${output}")
endif()
