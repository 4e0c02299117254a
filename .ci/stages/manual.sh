# shellcheck shell=bash disable=SC2154
# The manual's C++ blocks compile, and its links lead somewhere. MANUAL_ONLY picks pages: MANUAL_ONLY=README.md
#
# A block is a whole program with main, or else statements. Statements go in a function that has X, Y, X_test, Y_test, y
# and y_test, each block inside the scope of the page's earlier ones. A function cannot hold templates, so a declaration
# that has one and starts in the first column goes in front of it. Parsing gpstack is the cost, so all is one unit.
find_flags
read -ra pages <<<"${MANUAL_ONLY:-$(echo README.md docs/*.md)}"
unit=build/ci/manual.cpp
mkdir -p "${unit%/*}"
failed=0

awk '
  function located(i) { return "#line " first + i " \"" page "\"\n" lines[i] "\n" }
  function end_block(    i, text, depth, code) {
    if (is_program) {
      for (i = 1; i <= count; ++i) text = text located(i)
      body = body "namespace program_" ++programs " {\n" text "}\n"
      return
    }
    statements = statements "{\n"
    closing = closing "}"
    for (i = 1; i <= count; ++i) {
      text = located(i)
      if (lines[i] ~ /^(struct|class|template)[ <]/) {
        for (depth = 0; i < count; text = text located(++i)) {
          code = lines[i]
          sub(/ *\/\/.*/, "", code)
          depth += gsub(/[{]/, "{", code) - gsub(/[}]/, "}", code)
          if (depth == 0 && code ~ /[};]$/) break
        }
        if (text ~ /\n *template *</) { declarations = declarations text; continue }
      }
      statements = statements text
    }
  }
  function end_page() {
    body = body "namespace page_" ++page_count " {\nusing namespace gpstack;\n" declarations
    body = body "auto run(Matrix X, Matrix Y, Matrix X_test, Matrix Y_test, Vector y, Vector y_test) {\n"
    body = body statements closing "}\n}\n"
    declarations = statements = closing = ""
  }
  FNR == 1 { end_page(); page = FILENAME }
  inside && /^ *```/ { end_block(); inside = 0; next }
  inside {
    lines[++count] = $0
    if (/^ *#include/) { includes = includes located(count); lines[count] = "" }
    if (/^int main\(/) is_program = 1
  }
  /^ *```cpp/ { inside = 1; first = FNR; count = is_program = 0 }
  END {
    end_page()
    print "#include <gpstack/gpstack.hpp>\n#include <gpstack/io.hpp>\n#include <gpstack/runtime.hpp>\n#include <iostream>"
    print includes body
  }
' "${pages[@]}" >"$unit"
# In a namespace, main is an ordinary function, and would need a return.
g++ "${flags[@]}" -fsyntax-only -DGPSTACK_COMPILED -Wpedantic -Werror -Wno-return-type "$unit" || failed=1

prose() { awk '/^ *```/ { fenced = !fenced; next } !fenced' "$1"; }
anchors() { prose "$1" | sed -nE 's/^#+ //p' | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9_\n-'; }

for page in "${pages[@]}"; do
  while read -r link; do
    path=${link%%#*}
    target=${path:+$(dirname "$page")/$path}
    if [[ -e ${target:=$page} ]] && { [[ $link != *#* ]] || grep -qxF -- "${link#*#}" <<<"$(anchors "$target")"; }; then
      continue
    fi
    echo "$page: the link $link leads nowhere"
    failed=1
  done < <(prose "$page" | sed -E 's/\x60[^\x60]*\x60//g' | grep -oP '(\]\(|src=")\K(?![a-z]+:)[^)" ]+')
done
exit "$failed"
