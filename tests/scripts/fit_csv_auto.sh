#!/bin/bash
# fit_csv's automatic model, and its baselines, on small tables whose truth is known. The argument is the build folder.
# shellcheck source=tests/support/fit_csv_checks.sh
source "$(dirname "$0")/../support/fit_csv_checks.sh"

quick=(--effort 0.1)

# With no flags the model is chosen by trials. The noise is 0.1, and y has a variance of 0.51 about a mean of 0.
table a,b,y 80 'print a, b, sin(2 * a) + 0.1 * e' >sine.csv
table y,b,a 300 'print sin(2 * a) + 0.1 * e, b, a' >test.csv
run 0 sine.csv --test test.csv --json
one_object
between "$(member rmse)" 0.09 0.13
between "$(member coverage)" 0.85 1
between "$(inside baseline rmse)" 0.66 0.78
between "$(inside importance a)" 0.8 1.2
for part in '"model": "exact"' '"mean": "constant"' '"likelihood": "gaussian"' '"automatic": true' '"train_rows": 80' \
  '"description": "exact: ' '"trials": [{"description": ' '"name": "mean"'; do has out "$part"; done
equal "$(grep -o '"chosen": true' out | wc -l)" 1
run 0 sine.csv "${quick[@]}" --json --seed 3 --threads 1
first=$(member rmse)
run 0 sine.csv "${quick[@]}" --json --seed 3 --threads 2
equal "$(member rmse)" "$first"

# Each flag that shapes the model keeps the choice by the number of rows, and so does a bare --save.
for flags in '--kernel rbf' '--mean constant' '--likelihood gaussian' '--steps 5' '--restarts 0' '--save bare.npz'; do
  read -ra words <<<"$flags"
  run 0 sine.csv "${words[@]}" --json
  has out '"model": "exact", "kernel": "rbf", "mean": "constant", "likelihood": "gaussian", "automatic": false'
done
has err 'give --model auto'
for flags in '--kernel rbf' '--likelihood gaussian' '--steps 5' '--depth 2' '--batch 9' '--neighbours 5'; do
  read -ra words <<<"$flags"
  refused 2 "${words[0]}" sine.csv --model auto "${words[@]}"
done
refused 2 'is for --model auto' sine.csv --model exact --effort 2
refused 2 '--effort is "0"' sine.csv --effort 0

# The baseline of 1 and 3 is N(2, 1). At 2 and 4 its z are 0 and 2, and its CRPS 0.233695 and 1.452792.
printf 'x,y\n1,1\n2,3\n' >pair.csv
printf 'x,y\n1,2\n2,4\n' >other_pair.csv
run 0 pair.csv --test other_pair.csv --steps 0 --json
near "$(inside baseline rmse)" 1.414214 1e-6
near "$(inside baseline log_likelihood)" -1.918939 1e-6
near "$(inside baseline crps)" 0.843243 1e-6
near "$(inside baseline coverage)" 0.5 0
# The shares are 3/4 and 1/4, and one row of each class is scored.
printf 'x,y\n1,no\n2,no\n3,no\n4,yes\n' >shares.csv
printf 'x,y\n1,no\n4,yes\n' >both.csv
run 0 shares.csv --test both.csv --steps 0 --json
near "$(inside baseline rmse)" 0.559017 1e-6
near "$(inside baseline log_likelihood)" -0.836988 1e-6
near "$(inside baseline accuracy)" 0.5 0

# Gaps and categories. An unknown size adds Var 2a = 3 to a prediction, and an unknown town Var {0, 4} = 4.
table 'size,town,price' 120 'print (i % 5 ? a : ""), (i % 7 == 3 ? "NA" : b < 1.5 ? "<east>" : "west"), 2 * a + 4 * (b >= 1.5) + 0.1 * e' >houses.csv
printf 'size,town\n1,west\n,west\n1,Mars\n' >new.csv
run 0 houses.csv --model auto "${quick[@]}" --predict new.csv --save houses.npz --plot houses.svg
cp out first.csv
near "$(cell out 1 mean)" 6 0.2
between "$(cell out 1 epistemic)" 0 0.05
near "$(cell out 2 mean)" 7 1
between "$(cell out 2 epistemic)" 1.5 6
near "$(cell out 3 mean)" 4 1.5
between "$(cell out 3 epistemic)" 2 8
has err 'line 4, column 2 ("town"): "Mars" did not occur'
has err 'knows all 120'
has err 'chosen: '
has err 'baseline: mean'
lacks err skipped
has houses.svg 'Effect of town'
has houses.svg '&lt;east&gt;'
refused 1 '"Mars" did not occur' houses.csv --model exact --predict new.csv

# The file keeps the winner, its trials and its way with gaps. Resuming holds no new trials.
run 0 --load houses.npz --predict new.csv
same out first.csv
run 0 houses.csv --load houses.npz --json
has out '"features": ["size", "town"]'
has out '"test_rows": 120'
grep -o '"trials": .*}]' out >trials
run 0 houses.csv --load houses.npz --resume --save again.npz --json
has out "$(cat trials)"
has out '"final_rows": 120'
run 0 --load again.npz --predict new.csv
near "$(cell out 1 mean)" 6 0.2

# A class and a category that only the last row has are still learned. The winner is deep, and trains on.
table 'day,kind,grade' 60 'print i, (i == 59 ? "rare" : "usual"), (i == 59 ? "top" : i % 30 < 15 ? "low" : "middle")' >grades.csv
printf 'day,kind\n7,usual\n' >seventh.csv
run 0 grades.csv "${quick[@]}" --predict seventh.csv --json --plot grades.svg
has out '"likelihood": "softmax"'
has out '"test_rows": 5,'
has out '"final_rows": 60'
between "$(cell seventh.predictions.csv 1 probability_top)" 0 0.2
table a,flag 60 'print a, (a > 1.5)' >flags.csv
printf 'a\n2.5\n' >high.csv
run 0 flags.csv "${quick[@]}" --categorical flag --predict high.csv
between "$(cell out 1 probability_1)" 0.85 1

# Of several targets, a row needs only one.
table a,up,down 60 'print a, (i % 2 ? a + 0.01 * e : ""), (i % 2 ? "" : -100 * a + e)' >halves.csv
run 0 halves.csv "${quick[@]}" --target up,down --holdout 0.2 --predict high.csv --plot halves.svg
near "$(cell out 1 up_mean)" 2.5 0.05
near "$(cell out 1 down_mean)" -250 5
lacks err nan

# Counts in the fit do not bind the scored rows to be counts.
table a,n 80 'k = 0; for (p = u(); p > exp(-exp(2 * a - 3)); p *= u()) ++k; print a, k' >counts.csv
printf 'a,n\n1,0.5\n2,-1\n' >fractions.csv
run 0 counts.csv "${quick[@]}" --test fractions.csv

# Ctrl-C leaves the best model so far, which is saved with all rows and can be resumed.
interrupt test.csv --target y --effort 100 --save stopped.npz
has out 'knows all 300'
run 0 test.csv --load stopped.npz --resume --json
between "$(member rmse)" 0.06 0.15

finish
