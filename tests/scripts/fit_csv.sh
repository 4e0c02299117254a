#!/bin/bash
# fit_csv from the outside, on small tables whose truth is known. The argument is the build folder.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/support/fit_csv_checks.sh
source "$(dirname "$0")/../support/fit_csv_checks.sh"

table a,b,y 100 'print a, b, sin(2 * a) + 0.1 * e' >sine.csv
table y,b,a 300 'print sin(2 * a) + 0.1 * e, b, a' >test.csv
printf 'id,b,a\n=1+1,1,0.7854\nsecond,1,NA\nfar,1,50\n' >new.csv

# A map with a slanted grain. The noise is 0.1.
table 'east,north,<height>' 900 'print a, b, sin(4 * (a - b)) + a + 0.1 * e' >map.csv
run 0 map.csv --model neighbours --json --plot map.svg --save map.npz
between "$(member rmse)" 0.08 0.13
has out '"kernel": "sheared(matern52 + matern12)", "mean": "linear"'
has map.svg 'deviation of &lt;height&gt;'
run 0 map.csv --load map.npz --json
has out '"model": "neighbours"'
run 0 sine.csv --neighbours 5 --inputs a
has out 'nearest-neighbour GP (kernel matern32 + matern12'

# A series with a promotion that adds 2. Its dates are not its first column, and the noise is 0.1.
table 'offer,day,sales' 336 'print (a > 2), sprintf("2024-%02d-%02d", i / 28 + 1, i % 28 + 1), sin(i / 20) + 2 * (a > 2) + 0.1 * e' >sales.csv
run 0 sales.csv --model series --time none --json --save sales.npz
between "$(member rmse)" 0.07 0.14
has out '"kernel": "on([1], matern52 + matern12)", "mean": "linear"'
run 0 sales.csv --load sales.npz --json
has out '"model": "series"'
head -n 100 sales.csv >some_sales.csv
run 0 some_sales.csv --load sales.npz --resume
has out 'replace those that sales.npz was trained on'
# A flag is no time, and nor is a day without its time of day.
table 'offer,hour,sales' 336 'print (a > 2), i, sin(i / 20) + 2 * (a > 2) + 0.1 * e' >hours.csv
run 0 hours.csv --model series --time none --json
between "$(member rmse)" 0.07 0.14
table 'day,clock,load' 96 'print sprintf("2024-01-%02d", i / 24 + 1), sprintf("%02d:00", i % 24), e' >clock.csv
run 1 clock.csv --model series
has err 'join them'
run 0 sine.csv --model series --inputs a --plot series.svg
has out 'series GP (kernel matern52 + matern12, constant mean'

# Scores. The noise is 0.1, so at best the rmse is 0.1, the log likelihood 0.88 and the crps 0.056.
run 0 sine.csv --kernel rbf --test test.csv --json --plot fit.svg
one_object
between "$(member rmse)" 0.09 0.12
between "$(member log_likelihood)" 0.65 1
between "$(member crps)" 0.05 0.07
between "$(member coverage)" 0.88 1
between "$(member seconds)" 0 1000
between "$(member a)" 0.8 1.2
between "$(member b)" 0 0.02
has out '"train_rows": 100'
has out '"accuracy": null'
has err 'chose an exact GP'
has fit.svg Calibration
has fit.svg Residuals
has fit.svg 'Effect of b'
lacks err $'\r'

run 0 sine.csv --model exact --json --seed 7 --threads 1
has out '"test_rows": 10'
first=$(member rmse)
run 0 sine.csv --model exact --json --seed 7 --threads 2
[ "$(member rmse)" = "$first" ] || fail "one seed gave two results"
run 0 sine.csv --model exact --json --seed 8
[ "$(member rmse)" != "$first" ] || fail "two seeds gave one result"

table x,y 2300 'print a, 2 * a + 0.1 * e' >large.csv
run 0 large.csv --steps 5
has out 'chose a deep GP'
has out 'after 5 steps'
run 1 large.csv --model exact --memory 0.01
has err 'the limit is 0.01 GB'
has err --memory

# Predictions. sin(2 a) is 1 at the first row, and the last is far from all data.
run 0 sine.csv --predict new.csv --save sine.npz
cp out first.csv
[ "$(head -n 1 out)" = id,b,a,mean,epistemic,aleatoric,lower,upper ] && [ "$(wc -l <out)" -eq 4 ] || fail "not the CSV"
between "$(cell out 1 mean)" 0.93 1.07
between "$(cell out 1 epistemic)" 0 0.003
between "$(cell out 1 aleatoric)" 0.006 0.015
between "$(cell out 1 lower)" 0.7 0.9
between "$(cell out 1 upper)" 1.1 1.3
between "$(cell out 3 epistemic)" 0.2 100
has out "'=1+1"
has out second,1,NA,,,,,
has err 'skipped 1 of 3 rows'
has err 'knows all 100'
has err 'Which inputs matter'

# Model files.
run 0 --load sine.npz --predict new.csv
same out first.csv
# The file also loads into a model of a program's own.
echo 0.7854 1 | "${program%/*}/predict_from_file" sine.npz >own.out
between "$(awk -v mean="$(cell first.csv 1 mean)" '{ print $1 - mean }' own.out)" -1e-12 1e-12
# A file that a program wrote names no columns, so they are taken by position, under any header or none.
for model in exact_updated checkpoint; do
  released=$here/../io/version_1/$model.npz
  printf 'p,q\n0.5,-1\n' >unnamed.csv
  run 0 --load "$released" --predict unnamed.csv
  has err 'taken by position'
  echo 0.5 -1 | "${program%/*}/predict_from_file" "$released" >own.out
  between "$(awk -v mean="$(cell out 1 mean)" '{ print $1 - mean }' own.out)" -1e-12 1e-12
  printf '0.5,-1,%s\n' "$(cut -d ' ' -f 1 own.out)" "$(cut -d ' ' -f 1 own.out)" >unnamed.csv
  run 0 unnamed.csv --load "$released" --json
  between "$(member rmse)" 0 1e-9
done
refused 1 LatentGP --load "$here/../io/version_1/latent.npz" --predict unnamed.csv
run 0 --load sine.npz --predict new.csv --json
one_object
has err new.predictions.csv
same new.predictions.csv first.csv
run 0 test.csv --load sine.npz --json
between "$(member rmse)" 0.09 0.12
has out '"test_rows": 300'
lacks out train_rows
run 0 sine.csv --load sine.npz
has out flatter
run 0 test.csv --load sine.npz --resume --save sine.npz --json
has out '"final_rows": 300'
has err 'if it has seen the held-out rows'

# Kernels, means and several targets. Only a period, or a slope, carries a prediction beyond the data.
table t,y 80 'print i / 10, sin(6.283185 * i / 10) + i / 20 + 0.05 * e' >season.csv
printf 't\n12.25\n' >later.csv
run 0 season.csv --kernel periodic --mean linear --predict later.csv --output later.out --plot season.svg
between "$(cell later.out 1 mean)" 7 7.25
has out 'to later.out'
has season.svg epistemic
table a,small,b,large 80 'print a, a + 0.01 * e, b, 1e6 * (a * a + 0.01 * e)' >two.csv
run 0 two.csv --model exact --target small --target large --inputs a --predict new.csv
between "$(cell out 1 small_mean)" 0.76 0.81
between "$(cell out 1 large_mean)" 590000 640000
cp out two.out
run 0 two.csv --model exact --target 2,4 --inputs 1 --predict new.csv
same out two.out

# Likelihoods.
table a,b,side 100 'print a, b, (a + 0.2 * e > 1.5 ? "right" : "left")' >sides.csv
run 0 sides.csv --likelihood bernoulli --predict new.csv --output sides.out --json --plot sides.svg
between "$(member accuracy)" 0.8 1
between "$(cell sides.out 1 probability_left)" 0.8 1
[ "$(cell sides.out 1 class)" = left ] || fail "the wrong class"
run 0 sides.csv --target a --json --steps 0
has out '"features": ["b", "side=left", "side=right"]'
table a,y 20 'print a, (a > 1.5)' >flags.csv
run 0 flags.csv
has out 'give --likelihood bernoulli'
table a,y 20 'print a, 7' >flat.csv
run 0 flat.csv
has out 'warning: "y" is the same in every row'
table a,third 150 'print a, (a < 1 ? "low" : a < 2 ? "middle" : "high")' >thirds.csv
run 0 thirds.csv --steps 200 --inducing 10 --depth 1 --json --save thirds.npz --plot thirds.svg
has out '"likelihood": "softmax"'
between "$(member accuracy)" 0.85 1
run 0 --load thirds.npz --predict new.csv
[ "$(cell out 1 class)" = low ] || fail "the wrong class"
table a,n 60 'print a, (a < 1.5 ? 20 : 2) + int(b) - 1' >counts.csv
run 0 counts.csv --likelihood poisson --predict new.csv
between "$(cell out 1 mean)" 16 24
table a,y 100 'print a, a + 0.05 * e + (i % 20 == 0 ? 30 : 0)' >outliers.csv
for name in studentt student-t student_t; do
  run 0 outliers.csv --likelihood $name --steps 0 --json
  has out '"likelihood": "student_t"'
  has err 'depth 1'
done
run 0 outliers.csv --likelihood student_t --inducing 8 --steps 400 --predict new.csv
has err 'Fitting the deep GP (depth 1'
between "$(cell out 1 mean)" 0.65 0.92
table a,y 200 'print a, e' >unrelated.csv
run 0 unrelated.csv --json
has err 'warning: the fit is no better than a constant'
has out '"warning_kinds": ["no_better_than_constant"]'
table a,y 200 'print a, 0.3 * a * e' >fan.csv
printf 'a\n0.5\n2.5\n' >ends.csv
run 0 fan.csv --likelihood heteroscedastic --depth 1 --inducing 8 --steps 400 --predict ends.csv
between "$(cell out 1 aleatoric)" 0.005 0.08
between "$(cell out 2 aleatoric)" 0.25 1.2

# Tables as people save them.
{ echo 'Measured in May'; sed 's/,/;/g; s/\./,/g; s/$/\r/' sine.csv; echo '1;;2'; } >european.csv
run 0 european.csv --model exact --json --seed 7
[ "$(member rmse)" = "$first" ] || fail "the form of the file changed the result"
has err 'skipped 1 of 101 rows'
table day,y 10 'print "0" (1 + i % 9) "/02/2024", i' >days.csv
refused 1 --dates days.csv
run 0 days.csv --dates day-first --separator comma --header --decimal point --holdout 0
has out 'scores are on the training rows'

table day,y 10 'print "01.0" (1 + i % 9) ".2024", i' >dotted.csv
run 0 dotted.csv --steps 0
has out 'is read with the day first'
run 0 dotted.csv --steps 0 --dates month-first
lacks out 'is read with'
printf 'a\361o,y\n1,2\n2,3\n3,5\n' >spanish.csv
run 0 spanish.csv --json --steps 0
has out '"inputs": ["año"]'
has err 'spanish.csv is read as windows-1252'
run 0 spanish.csv --json --steps 0 --encoding latin2
has out '"inputs": ["ańo"]'
refused 1 'line 1: bytes that are not UTF-8' spanish.csv --encoding utf-8
refused 2 '--encoding is "klingon"' spanish.csv --encoding klingon
table 'CO2,[CO2],[O2],[n]' 20 'print a, b, e, i % 2' >'gases[1]'
run 0 'gases[1]' --target '[CO2]' --inputs '[O2]' '[n]' --categorical='[n]' --json --steps 0
has out '"features": ["[O2]", "[n]=0", "[n]=1"], "targets": ["[CO2]"]'
printf 'a,b\n1,1\n,\n2,2\n' >gap.csv
run 0 --load sine.npz --predict gap.csv
[ "$(sed -n 3p out)" = ,,,,,, ] || fail "the empty row is gone"

# JSON escapes a user's text, and a file's name need not be UTF-8.
table '\"a \"\"b\"\", c\\\",y' 20 'print a, e' >$'caf\351.csv'
run 0 $'caf\351.csv' --test $'caf\351.csv' --json --steps 0
one_object
has out '"inputs": ["a \"b\", c\\"]'
has out $'"scored_on": "caf\357\277\275.csv"'
has out '"skipped_rows": 0,'

# An output that cannot be written in full leaves the old file. One that can keeps its link and its permissions.
for flag in --output --plot --save; do
  echo old >kept.svg
  arguments="$flag, with files limited to 4 KB"
  (ulimit -f 4 && "$program" sine.csv --test test.csv --steps 0 --predict test.csv $flag kept.svg 2>err >/dev/null) && fail "exit code 0"
  has err 'nothing there was changed'
  [ "$(cat kept.svg)" = old ] || fail "the old file is lost"
  [ -z "$(find . -name '*.tmp')" ] || fail "a temporary file is left"
done
run 0 --load sine.npz --predict new.csv
cp out printed.csv
echo old >private.csv
chmod 600 private.csv
ln -s private.csv link.csv
run 0 --load sine.npz --predict new.csv --output link.csv
same private.csv printed.csv
[ -L link.csv ] && [ -n "$(find private.csv -perm 600)" ] || fail "the link or the permissions are lost"
run 0 --load sine.npz --predict new.csv --output >(cat >piped.csv)
wait $!
same piped.csv printed.csv

# Ctrl-C keeps a checkpoint, and resuming it gives the bits of a fit that ran through.
long=(--steps 3000 --batch 32 --holdout 0)
interrupt sine.csv --inducing 8 "${long[@]}" --save stopped.npz
run 0 sine.csv --load stopped.npz --resume "${long[@]}" --predict new.csv
cp out resumed.csv
run 0 sine.csv --inducing 8 "${long[@]}" --predict new.csv
same out resumed.csv

run 0 --json --steps 30 --inducing 10
one_object
has out '"exact": {"rmse"'
has out '"deep": {"rmse"'
has fit_csv_demo.svg 'Deep GP'
run 0 --help
has out --likelihood

# Mistakes: 2 for the command line, 1 for the rest.
refused 2 --colour sine.csv --colour red
refused 2 'is for --model neighbours' sine.csv --model exact --neighbours 5
refused 2 'is for a deep GP' sine.csv --neighbours 5 --depth 2
refused 1 'nearest-neighbour GP cannot' sine.csv --model neighbours --likelihood heteroscedastic
refused 1 'use Matern72' sine.csv --model series --kernel rbf
refused 1 'a series GP cannot' sine.csv --model series --likelihood heteroscedastic
refused 2 'exact|deep' sine.csv --model shallow
refused 2 '--depth is "0"' sine.csv --depth 0
refused 2 '--holdout is "nan"' sine.csv --holdout nan
refused 2 '--seed is "-1"' sine.csv --seed -1
refused 2 'is for a deep GP' sine.csv --model exact --depth 2
refused 2 'with --load' --load sine.npz --kernel linear
refused 2 'give it first' --target y sine.csv
refused 2 'end the name in .svg' sine.csv --plot fit.png
refused 2 'add --predict' sine.csv --output x.csv
refused 1 absent.csv absent.csv
refused 1 'no column "z"' sine.csv --target z
refused 1 'no kernel named "rfb"' sine.csv --kernel 'linear + rfb'
refused 1 '--depth 1' sine.csv --model exact --likelihood heteroscedastic
refused 1 'give --likelihood softmax' thirds.csv --likelihood bernoulli
refused 1 'sine.csv, line 2, column "y"' sine.csv --likelihood poisson
sed '5s/^[^,]*/oops/' sine.csv >typo.csv
refused 1 'typo.csv, line 5, column 1 ("a")' typo.csv
refused 1 'later.csv has no column "a"' sine.csv --predict later.csv
refused 1 '--plot: cannot write absent/fit.svg' sine.csv --plot absent/fit.svg
refused 1 '--save: cannot write' sine.csv --save .
cp sine.csv before.csv
refused 1 'also the file of DATA.csv' sine.csv --predict new.csv --output ./sine.csv
same sine.csv before.csv
refused 1 absent.csv absent.csv --plot never.svg
[ ! -e never.svg ] || fail "a failed run left a file"
head -c 300 sine.npz >cut.npz
refused 1 cut.npz --load cut.npz

finish
